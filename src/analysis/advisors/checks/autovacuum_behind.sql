-- `tuning` has the server's settings, overlaid with the table's own. Rows that a snapshot holds are
-- table_bloat's to report, and a table without autovacuum is autovacuum_off's.
WITH large AS (
  SELECT d.*, pg_stat_get_autovacuum_count(oid) AS runs,
         pg_stat_get_tuples_updated(oid) - pg_stat_get_tuples_hot_updated(oid) + pg_stat_get_tuples_deleted(oid) AS died,
         (SELECT jsonb_object_agg(name, setting) FROM pg_settings WHERE name ~ '^(autovacuum_)?vacuum_')
           || coalesce((SELECT jsonb_object_agg(option_name, option_value) FROM pg_options_to_table(reloptions)), '{}') AS tuning
  FROM dead_rows d
  WHERE dead > 100000 AND dead > 0.1 * live AND NOT is_held AND current_setting('autovacuum')::bool
),
-- A setting of -1 means no limit, or that the setting of VACUUM applies.
tuned AS (
  SELECT *, least((tuning ->> 'autovacuum_vacuum_threshold')::float8 + (tuning ->> 'autovacuum_vacuum_scale_factor')::float8 * counted_rows,
                  nullif((tuning ->> 'autovacuum_vacuum_max_threshold')::float8, -1))::int8 AS starts_at,
         coalesce(nullif(tuning ->> 'autovacuum_vacuum_cost_limit', '-1'), tuning ->> 'vacuum_cost_limit')::float8::int AS cost_limit,
         coalesce(nullif(tuning ->> 'autovacuum_vacuum_cost_delay', '-1'), tuning ->> 'vacuum_cost_delay') AS cost_delay
  FROM large WHERE coalesce((tuning ->> 'autovacuum_enabled')::bool, true)
),
-- A login without pg_read_all_stats sees that a worker exists, and which table it has locked.
workers AS (
  SELECT pid, xact_start FROM pg_stat_activity
  WHERE coalesce(backend_type = 'autovacuum worker', datid IS NOT NULL AND usesysid IS NULL AND pid IN (SELECT pid FROM pg_stat_progress_vacuum))
),
-- Many dead rows alone prove nothing, since they may have died a moment ago.
overdue AS (
  SELECT *, CASE WHEN runs >= 3 AND (died - dead) / runs > 2 * starts_at
                 THEN format('Its %s runs there %s had about %s each to remove.',
                             runs, (SELECT in_words FROM counting_period), (died - dead) / runs)
                 WHEN oid IN (SELECT relation FROM pg_locks JOIN workers USING (pid)
                              WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
                                AND xact_start < now() - current_setting('autovacuum_naptime')::interval)
                 THEN 'A worker has been on it for longer than autovacuum_naptime.'
                 WHEN (SELECT count(*) FROM workers) >= current_setting('autovacuum_max_workers')::int
                 THEN 'Every worker is busy.' END AS evidence
  FROM tuned WHERE dead > 2 * starts_at
)
SELECT 'warning', schema, name,
       format('Autovacuum is not keeping up with %s, which has about %s dead rows when it should start at %s. %s', name, dead, starts_at, evidence),
       CASE WHEN cost_delay !~ '^[0.]+$' THEN
         E'-- This lets reads and writes go on (SHARE UPDATE EXCLUSIVE). A worker that is on the table gives way, and starts again.\n'
         || format('ALTER TABLE %s SET (autovacuum_vacuum_cost_delay = 2, autovacuum_vacuum_cost_limit = %s);',
                   name, least(5 * greatest(cost_limit, 200), 10000)) END,
       dead, family,
       CASE WHEN cost_delay ~ '^[0.]+$'
            THEN 'It already works without pauses here. Look at autovacuum_max_workers, autovacuum_naptime and the number of the table''s indexes.'
            ELSE format('It now pauses for %s ms after each %s units of work. Faster work takes more of the disk''s throughput, which cannot be seen from here.',
                        cost_delay, cost_limit) END
FROM overdue WHERE evidence IS NOT NULL
UNION ALL
SELECT 'info', schema, name,
       format('%s has about %s dead rows and %s live ones, and its settings keep autovacuum away until there are %s.', name, dead, live, starts_at),
       E'-- This lets reads and writes go on (SHARE UPDATE EXCLUSIVE).\n'
         || format('ALTER TABLE %s SET (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 50);', name),
       dead, family, NULL
FROM tuned WHERE dead < starts_at
UNION ALL
TABLE skipped_on_replica
