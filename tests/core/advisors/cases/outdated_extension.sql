CREATE EXTENSION pg_trgm;
-- provoke
CREATE EXTENSION citext VERSION '1.4';
-- expect info citext
