GRANT pg_monitor, pg_read_all_data TO :"login";
-- provoke
ALTER ROLE :"login" REPLICATION NOINHERIT;
CREATE ROLE "Night Shift" IN ROLE pg_read_server_files ROLE :"login";
GRANT pg_signal_backend TO :"login";
-- expect warning privileged_login
-- expect warning privileged_login
-- expect warning privileged_login
