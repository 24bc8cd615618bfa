GRANT pg_monitor, pg_read_all_data TO :"login";
CREATE ROLE rds_iam ROLE :"login";
-- provoke
ALTER ROLE :"login" REPLICATION NOINHERIT;
CREATE ROLE "Night Shift" IN ROLE pg_read_server_files ROLE :"login";
GRANT pg_signal_backend TO :"login";
SELECT format('CREATE ROLE %I ROLE %I', name, :'login')
FROM unnest('{rds_superuser,rds_replication,cloudsqlsuperuser,alloydbsuperuser,azure_pg_admin,
              neon_superuser,pscale_superuser,supabase_admin}'::text[]) name \gexec
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- decide warning privileged_login
-- probe
SET ROLE :"login";
SELECT pg_has_role('pg_signal_backend', 'MEMBER'), rolreplication FROM pg_roles WHERE rolname = current_user;
