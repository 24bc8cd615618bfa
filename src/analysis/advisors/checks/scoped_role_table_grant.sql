-- Grants to PUBLIC count only in a database that is set up for tenants, since roles span them all.
WITH readable AS (
  SELECT oid, relnamespace FROM user_relations
  WHERE relkind IN ('r', 'p', 'm', 'f')
     OR relkind = 'v' AND oid NOT IN (SELECT oid FROM scoped_views) AND oid NOT IN (TABLE invoker_views)
        AND oid IN (SELECT view FROM view_uses WHERE NOT is_function)
),
-- These are read, or may read, with the tenant's own rights.
needed AS (
  SELECT used AS oid FROM view_uses WHERE view IN (TABLE invoker_views) AND NOT is_function
  UNION
  SELECT refobjid FROM pg_depend WHERE classid = 'pg_policy'::regclass AND refclassid = 'pg_class'::regclass
  UNION
  SELECT oid FROM user_relations
  WHERE schema = 'agent_api' OR EXISTS (
    SELECT FROM view_uses u JOIN scoped_layers l ON l.oid = u.view JOIN pg_proc p ON p.oid = u.used
    WHERE u.is_function AND NOT p.prosecdef AND p.probin IS NULL)
)
SELECT 'error', g.schema, g.name,
       format('The tenants'' role %s has a grant on %s itself%s, where no scoped view''s filter applies.',
              reader.oid::regrole, g.name, CASE g.grantee WHEN 0 THEN ', through PUBLIC' END),
       string_agg(DISTINCT format('%sREVOKE ALL ON %s FROM %s CASCADE;%s', g.as_grantor, g.name,
                                  CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END, g.as_self), E'\n'),
       0, g.family,
       CASE WHEN g.grantee = 0 THEN 'Other roles may rely on PUBLIC''s grant. First give them their own.'
            WHEN g.oid IN (TABLE needed)
            THEN 'Tenants may need this grant: for a policy, an invoker''s view or a function, or because the table is meant for them. First give them a scoped view that runs as its owner.'
            WHEN (SELECT count(DISTINCT member) > 1 FROM pg_auth_members
                  WHERE roleid = reader.oid AND member IN (SELECT oid FROM ordinary_roles) AND NOT admin_option)
            THEN 'The role has several members, and one may rely on this grant. First give it its own.' END
FROM relation_grants g
JOIN readable USING (oid, relnamespace), scope_reader reader
WHERE g.grantee = reader.oid
   OR g.grantee = 0 AND EXISTS (SELECT FROM tenant_function) AND has_schema_privilege(reader.oid, g.relnamespace, 'USAGE')
GROUP BY g.oid, g.schema, g.name, g.family, g.grantee, reader.oid
UNION ALL
SELECT 'error', NULL, m.roleid::regrole::text,
       format('The tenants'' role %s is a member of %s, which has the right to read past the scoped views.',
              m.member::regrole, m.roleid::regrole),
       m.revoke_sql, 1, NULL,
       'Tenants may also reach their views, schemas or functions through that role. First grant those to the tenants'' role itself.'
FROM memberships m
WHERE m.member IN (SELECT oid FROM scope_reader)
  AND EXISTS (
    SELECT FROM (SELECT grantee FROM all_grants JOIN readable USING (oid) WHERE privilege = 'SELECT' AND grantee <> 0
                 UNION SELECT relowner FROM user_relations JOIN readable USING (oid)
                 UNION SELECT grantee FROM blanket_grants WHERE privilege = 'SELECT' AND EXISTS (TABLE readable)) holder
    WHERE pg_has_role(m.roleid, holder.grantee, 'USAGE'))
