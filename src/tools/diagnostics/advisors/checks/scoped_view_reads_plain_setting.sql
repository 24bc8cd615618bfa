SELECT 'error', n.nspname, d.oid::regclass,
       format('View %s trusts the setting app.current_organization_id, which a tenant''s query can change to read another tenant''s rows.',
              d.oid::regclass),
       CASE WHEN NOT EXISTS (SELECT FROM tenant_function)
            THEN '-- Run sql/scope.sql, then filter on (SELECT agent_guard.tenant()).'
            WHEN d.names_setting THEN d.repair_sql
            ELSE '-- A function that the view calls reads the setting. Have it call agent_guard.tenant().' END,
       0, NULL
FROM scoped_definitions d
JOIN pg_class c USING (oid)
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE d.reads_setting
