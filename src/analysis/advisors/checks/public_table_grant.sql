SELECT 'warning', schema, name,
       format('%s grants %s to PUBLIC, which is every role.', name, privilege),
       revoke_sql, (privilege IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE'))::int, family || privilege,
       -- Through a view, a role needs no right on the schema.
       'Some roles, such as ' || (
         SELECT r.name FROM ordinary_roles r
         WHERE (is_built_on OR has_schema_privilege(r.oid, relnamespace, 'USAGE'))
           AND NOT EXISTS (SELECT FROM unnest(holders) holder WHERE pg_has_role(r.oid, holder, 'USAGE'))
         LIMIT 1) || ', hold this only through PUBLIC. First grant it to those that need it.'
FROM (
  SELECT schema, name, family, privilege, relnamespace, oid IN (TABLE relations_built_on) AS is_built_on,
         string_agg(DISTINCT format('%sREVOKE %s ON %s FROM PUBLIC;%s', as_grantor, privilege, name, as_self), E'\n')
           FILTER (WHERE grantee = 0) AS revoke_sql,
         relowner || array_agg(grantee) FILTER (WHERE grantee <> 0 AND is_whole)
           || ARRAY(SELECT b.grantee FROM blanket_grants b WHERE b.privilege = g.privilege) AS holders
  FROM relation_grants g
  WHERE relkind <> 'S' AND oid IN (SELECT oid FROM all_grants WHERE grantee = 0)
  GROUP BY oid, schema, name, family, privilege, relnamespace, relowner
  HAVING bool_or(grantee = 0)
) granted
