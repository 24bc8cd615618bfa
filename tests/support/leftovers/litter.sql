CREATE TEMP TABLE log (x int)
DO 'BEGIN EXECUTE ''PREPARE p AS SELECT 1''; END'
SELECT run('PREPARE "P q" AS SELECT 1')
SELECT run('LISTEN channel')
SELECT run('DECLARE c CURSOR WITH HOLD FOR SELECT 1')
SELECT "Add ons".hypopg_create_index('CREATE INDEX ON log (x)')
SELECT set_config('work_mem', '77MB', false), pg_advisory_lock(1)
SELECT nextval('s')
