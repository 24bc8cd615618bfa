CREATE EXTENSION citext SCHEMA "Shop";
-- provoke
CREATE EXTENSION pg_trgm SCHEMA public;
-- decide info pg_trgm
-- probe
SET search_path = public;
SET ROLE app;
SELECT similarity('a', 'a'), 'a' OPERATOR(public.%) 'b';
