SELECT 'warning', NULL, 'pid ' || pid,
       format('Connection %s of %I has had a transaction open for %s s and is %s. It keeps its locks, and stops vacuum from removing dead rows.',
              pid, usename, round(extract(epoch FROM now() - xact_start)), state),
       -- The start time keeps this from ending a later transaction on the same connection.
       format(E'-- This rolls its work back.\nSELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %s AND xact_start = %L;',
              pid, xact_start),
       extract(epoch FROM now() - xact_start), NULL
FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
  AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
  AND (now() - xact_start
         > coalesce(nullif(current_setting('advisors.transaction_age', true), ''), '5 min')::interval
       OR state = 'idle in transaction' AND now() - state_change
         > coalesce(nullif(current_setting('advisors.idle_in_transaction', true), ''), '1 min')::interval)
UNION ALL
SELECT 'skipped', NULL, NULL, format('The login may not see what %s of the connections are doing.', count(*)),
       format('GRANT pg_read_all_stats TO %I;', current_user), 0, NULL
FROM pg_stat_activity
WHERE datname = current_database() AND backend_type IS NULL AND usesysid IS NOT NULL
HAVING count(*) > 0
