ALTER DATABASE spilled_sorts SET work_mem = '64kB';
SET work_mem = '64kB';
CREATE TABLE notes AS SELECT id, repeat('x', 1000) AS body FROM generate_series(1, 1000) id;
SELECT 'SELECT body FROM notes ORDER BY -id OFFSET 1000' FROM generate_series(1, 10) \gexec
-- provoke
SELECT 'SELECT body FROM notes ORDER BY -id OFFSET 1000' FROM generate_series(1, 60) \gexec
-- decide info work_mem
-- probe
SELECT count(*) FROM notes;
-- afterwards
SELECT temp_files AS before FROM pg_stat_database WHERE datname = current_database() \gset
SELECT body FROM notes ORDER BY -id OFFSET 1000;
SELECT pg_stat_force_next_flush() \gset
SELECT temp_files = :before FROM pg_stat_database WHERE datname = current_database();
