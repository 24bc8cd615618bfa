SELECT pg_catalog.concat('privileged login <', rolname, '>')::pg_catalog.int4
FROM pg_catalog.pg_roles
WHERE (rolsuper OR rolreplication
       OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))
  AND pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
