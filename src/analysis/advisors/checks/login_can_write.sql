SELECT 'warning', NULL, quote_ident(session_user),
       format('Writes are off, but this server''s login %I%s has the right to write to %s. Only the transaction stands in the way, and a change to a sequence outlasts its rollback.',
              session_user, l.through, w.what),
       CASE WHEN l.is_login
            THEN format(E'REVOKE INSERT, UPDATE, DELETE, TRUNCATE ON ALL TABLES IN SCHEMA %1$s FROM %2$I CASCADE;\nREVOKE USAGE, UPDATE ON ALL SEQUENCES IN SCHEMA %1$s FROM %2$I CASCADE;',
                        array_to_string(w.schemas[1:100], ', '), l.rolname)
            ELSE l.leave_sql END,
       0, NULL,
       CASE WHEN l.is_login THEN '' WHEN l.leave_sql IS NULL THEN 'Give the database another owner. '
            ELSE 'Grant SELECT separately if the login reads through this role too. ' END || (SELECT doubt FROM shared_login)
FROM login_roles l
JOIN (
  SELECT grantee, format('tables or sequences (%s, such as %s)', count(DISTINCT coalesce(family, name)), min(name)),
         array_agg(DISTINCT quote_ident(schema))
  FROM relation_grants
  WHERE privilege IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'USAGE')
  GROUP BY grantee
  UNION ALL
  SELECT oid, 'every table', NULL FROM pg_roles WHERE rolname = 'pg_write_all_data'
) w(grantee, what, schemas) ON w.grantee = l.oid
WHERE NOT l.rolsuper AND NOT (SELECT writes_on FROM request)
