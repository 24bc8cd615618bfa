CREATE ROLE cannot_log_in SUPERUSER;
-- provoke
CREATE ROLE "Second Admin" SUPERUSER LOGIN;
-- decide warning postgres, "Second Admin"
-- probe
SET ROLE "Second Admin";
SELECT count(*) > 0 FROM pg_authid;
