CREATE ROLE cannot_log_in SUPERUSER;
-- provoke
CREATE ROLE "Second Admin" SUPERUSER LOGIN;
-- expect warning postgres, "Second Admin"
