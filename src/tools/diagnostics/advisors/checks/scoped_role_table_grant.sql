SELECT 'error', g.schema, g.name,
       format('The tenants'' role %s has a grant on %s itself, which bypasses every view''s filter.',
              g.grantee::regrole, g.name),
       string_agg(DISTINCT format('%sREVOKE ALL ON %s FROM %s CASCADE;%s',
                                  g.as_grantor, g.name, g.grantee::regrole, g.as_self), E'\n'),
       0, g.family
FROM relation_grants g
WHERE g.grantee IN (SELECT oid FROM scope_reader) AND g.relkind IN ('r', 'p', 'm', 'f')
GROUP BY g.schema, g.name, g.family, g.grantee
UNION ALL
SELECT 'error', NULL, m.roleid::regrole::text,
       format('The tenants'' role %s is a member of %s, which can read tables directly.',
              m.member::regrole, m.roleid::regrole),
       m.revoke_sql, 1, NULL
FROM memberships m
WHERE m.member IN (SELECT oid FROM scope_reader)
  AND EXISTS (SELECT FROM user_relations r
              WHERE r.relkind IN ('r', 'p', 'm', 'f') AND has_any_column_privilege(m.roleid, r.oid, 'SELECT'))
