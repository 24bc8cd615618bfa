CREATE EXTENSION citext SCHEMA "Shop";
-- provoke
CREATE EXTENSION pg_trgm SCHEMA public;
-- expect info pg_trgm
