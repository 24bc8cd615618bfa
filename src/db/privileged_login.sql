SELECT pg_catalog.concat('privileged login <', rolname, '>')::pg_catalog.int4
FROM pg_catalog.pg_roles
WHERE CASE WHEN rolsuper OR rolreplication
             OR rolname = ANY ('{pg_read_server_files,pg_write_server_files,pg_execute_server_program}')
           THEN pg_catalog.pg_has_role(session_user, oid, 'MEMBER') END
