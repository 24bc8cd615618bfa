GRANT USAGE ON SCHEMA "Shop" TO PUBLIC;
GRANT CREATE ON SCHEMA "Shop" TO :"login";
-- provoke
GRANT CREATE ON SCHEMA "Shop", public TO PUBLIC;
GRANT CREATE ON DATABASE public_create_grant TO PUBLIC;
GRANT CREATE ON SCHEMA "Shop" TO app;
-- expect warning "Shop"
-- decide warning public
-- decide warning public_create_grant
-- probe
SET ROLE app;
CREATE TABLE staged AS SELECT 1;
CREATE TABLE public.staged ();
CREATE SCHEMA more;
TABLE staged;
