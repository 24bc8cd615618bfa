SELECT 'error', schema, name,
       format('View %s trusts the setting app.current_organization_id, which a tenant''s query can set to another tenant''s id.', name),
       CASE WHEN names_setting AND EXISTS (SELECT FROM tenant_function) THEN repair_sql END, 0, NULL,
       CASE WHEN NOT EXISTS (SELECT FROM tenant_function)
            THEN 'Run sql/scope.sql, then filter on (SELECT agent_guard.tenant()).'
            WHEN names_setting THEN repair_doubt
            ELSE 'A function that the view calls reads the setting. Have the view call one that uses agent_guard.tenant().' END
FROM scoped_definitions
WHERE reads_setting AND is_printed
UNION ALL
TABLE skipped_scoped_views
