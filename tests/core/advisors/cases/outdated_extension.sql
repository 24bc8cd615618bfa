CREATE EXTENSION pg_trgm;
-- provoke
CREATE EXTENSION citext VERSION '1.4';
-- decide info citext
-- probe
SELECT 'a'::citext = 'A', to_regproc('citext_hash_extended');
