-- What the role named $1 can do in this database, by whatever grant or membership.
WITH reader AS (SELECT * FROM pg_roles WHERE rolname = $1),
-- The role can become any of these with SET ROLE, whether or not it inherits their rights.
within_reach AS MATERIALIZED (SELECT r.* FROM pg_roles r, reader WHERE pg_has_role(reader.oid, r.oid, 'MEMBER')),
schema AS MATERIALIZED (
  SELECT oid, quote_ident(nspname) AS name FROM pg_namespace n
  WHERE {is_user_schema(nspname)} AND EXISTS (SELECT FROM within_reach r WHERE has_schema_privilege(r.oid, n.oid, 'USAGE'))
),
relation AS MATERIALIZED (
  SELECT c.oid, c.relkind, c.relrowsecurity, c.relispartition, c.relnamespace, s.name AS schema, s.name || '.' || quote_ident(c.relname) AS name
  FROM pg_class c JOIN schema s ON s.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
),
writer AS (
  SELECT 0 AS place, 'public'::name AS rolname, 'PUBLIC' AS name
  UNION ALL SELECT CASE rolname WHEN $1 THEN 2 ELSE 1 END, rolname, quote_ident(rolname) FROM within_reach
)
SELECT
  reader.rolcanlogin AS "mayLogIn",
  has_database_privilege(reader.oid, current_database(), 'CONNECT') AS "mayConnect",
  ARRAY(SELECT quote_ident(rolname) FROM within_reach
        WHERE rolsuper OR rolreplication OR rolcreaterole
           OR rolname IN ('pg_write_server_files', 'pg_execute_server_program')) AS "mightyRoles",
  ARRAY(
    SELECT json_build_object('oid', c.oid::int8, 'name', name, 'schema', schema, 'isPlain', relkind = 'r' AND NOT relrowsecurity,
      'rows', CASE WHEN NOT relrowsecurity OR reader.rolbypassrls THEN 'all'
                   WHEN EXISTS (SELECT FROM pg_policy, unnest(polroles) AS role
                                WHERE polrelid = c.oid AND polpermissive AND polcmd IN ('r', '*')
                                  AND CASE role WHEN 0 THEN true ELSE pg_has_role(reader.oid, role, 'USAGE') END) THEN 'some'
                   ELSE 'none' END)
    FROM relation c
    WHERE relkind <> 'S' AND has_schema_privilege(reader.oid, relnamespace, 'USAGE') AND has_any_column_privilege(reader.oid, c.oid, 'SELECT')
    ORDER BY name) AS readable,
  ARRAY(
    SELECT DISTINCT ON (c.name) json_build_object('name', c.name, 'through', w.name, 'isSequence', relkind = 'S')
    FROM relation c, writer w
    WHERE CASE relkind WHEN 'S' THEN has_sequence_privilege(w.rolname, c.oid, 'USAGE, UPDATE')
                       ELSE has_table_privilege(w.rolname, c.oid, 'DELETE, TRUNCATE, TRIGGER')
                            OR has_any_column_privilege(w.rolname, c.oid, 'INSERT, UPDATE') END
    ORDER BY c.name, w.place) AS writable,
  ARRAY(
    SELECT DISTINCT ON (s.name) json_build_object('name', s.name, 'through', w.name)
    FROM schema s, writer w WHERE has_schema_privilege(w.rolname, s.oid, 'CREATE')
    ORDER BY s.name, w.place) AS "createsIn",
  ARRAY(
    SELECT p.oid::regprocedure::text FROM pg_proc p JOIN schema s ON s.oid = p.pronamespace
    WHERE prosecdef AND provolatile = 'v' AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND has_function_privilege(reader.oid, p.oid, 'EXECUTE')
    ORDER BY 1) AS definers
FROM reader
