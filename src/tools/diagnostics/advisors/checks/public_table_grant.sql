SELECT 'warning', schema, name,
       format('%s grants %s to PUBLIC, which is every role.', name, privilege),
       string_agg(DISTINCT format('%sREVOKE %s ON %s FROM PUBLIC;%s', as_grantor, privilege, name, as_self), E'\n'),
       (privilege IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE'))::int, family || privilege
FROM relation_grants
WHERE grantee = 0 AND relkind <> 'S'
GROUP BY schema, name, family, privilege
