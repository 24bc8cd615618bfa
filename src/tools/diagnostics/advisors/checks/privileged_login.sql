SELECT 'warning', NULL, quote_ident(session_user),
       format('This server''s login %I%s %s. No read-only transaction or rollback prevents that.',
              session_user, through, power),
       CASE WHEN NOT is_login THEN leave_sql
            WHEN NOT rolsuper THEN format('ALTER ROLE %I NOREPLICATION;', rolname)
            ELSE '-- Connect this server with a login of its own. The README has the SQL for a reader role.' END,
       rolsuper::int, NULL
FROM login_roles,
     LATERAL (SELECT CASE
       WHEN rolsuper THEN 'has a superuser''s power over the whole server'
       WHEN rolreplication THEN 'can create and drop replication slots'
       WHEN rolname = 'pg_read_server_files' THEN 'can read the server''s files'
       WHEN rolname = 'pg_write_server_files' THEN 'can write the server''s files'
       WHEN rolname = 'pg_execute_server_program' THEN 'can run programs on the server'
       WHEN rolname = 'pg_signal_backend' THEN 'can end other roles'' connections' END) reach(power)
WHERE power IS NOT NULL
