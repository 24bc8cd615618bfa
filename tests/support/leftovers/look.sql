SELECT concat_ws(' ',
    (SELECT 'prepared' FROM pg_prepared_statements WHERE from_sql LIMIT 1),
    (SELECT 'listening' FROM pg_listening_channels() LIMIT 1),
    (SELECT 'cursor' FROM pg_cursors WHERE name = 'c'),
    (SELECT 'temporary' FROM pg_class WHERE relnamespace = pg_my_temp_schema() LIMIT 1),
    (SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() LIMIT 1),
    (SELECT 'index' FROM "Add ons".hypopg() LIMIT 1),
    CASE WHEN has_lastval() THEN 'lastval' END,
    CASE WHEN current_setting('work_mem') = '77MB' THEN 'setting' END) AS found, pg_backend_pid() AS pid
