SELECT 'warning', NULL, quote_ident(session_user),
       format('This server''s login %I%s %s. A read-only transaction or a rollback does not contain that.',
              session_user, through, power),
       CASE WHEN NOT is_login THEN leave_sql
            WHEN NOT rolsuper THEN format('ALTER ROLE %I NOREPLICATION;', rolname) END,
       rolsuper::int, NULL,
       CASE WHEN is_login AND rolsuper THEN 'Connect this server with a login of its own. docs/deploying.md has the SQL for a reader role.'
            ELSE (SELECT doubt FROM shared_login) END
FROM login_roles,
     LATERAL (SELECT CASE
       WHEN rolsuper THEN 'has a superuser''s power over the whole server'
       WHEN rolname IN ('rds_superuser', 'cloudsqlsuperuser', 'alloydbsuperuser', 'azure_pg_admin',
                        'neon_superuser', 'pscale_superuser', 'supabase_admin')
       THEN 'has the powers of the provider''s administrator'
       WHEN rolreplication OR rolname = 'rds_replication' THEN 'can create and drop replication slots'
       WHEN rolname = 'pg_read_server_files' THEN 'can read the server''s files'
       WHEN rolname = 'pg_write_server_files' THEN 'can write the server''s files'
       WHEN rolname = 'pg_execute_server_program' THEN 'can run programs on the server'
       WHEN rolname = 'pg_signal_backend' THEN 'can end other roles'' connections' END) reach(power)
WHERE power IS NOT NULL
