-- Postgres decides who may log in, and applies ALTER ROLE ... SET and ALTER DATABASE ... SET, only as
-- a session starts. This runs outside any envelope, so even its operators name their schema.
SELECT pg_catalog.pg_backend_pid() AS process_id,
       pg_catalog.hashtextextended(pg_catalog.concat(
           r.rolcanlogin,
           r.rolvaliduntil OPERATOR(pg_catalog.<) pg_catalog.now() IS TRUE,
           pg_catalog.has_database_privilege(r.oid, d.oid, 'CONNECT'),
           ARRAY(SELECT s FROM pg_catalog.pg_db_role_setting s
                 WHERE s.setrole OPERATOR(pg_catalog.=) ANY (ARRAY['0', r.oid])
                   AND s.setdatabase OPERATOR(pg_catalog.=) ANY (ARRAY['0', d.oid]))), 0) AS terms
FROM pg_catalog.pg_roles r, pg_catalog.pg_database d
WHERE r.rolname OPERATOR(pg_catalog.=) session_user
  AND d.datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
