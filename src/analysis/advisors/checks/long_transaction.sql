SELECT 'warning', NULL, 'pid ' || pid,
       format('Connection %s%s has had a transaction open for %s s and is %s. It keeps any locks it took, and may stop vacuum from removing dead rows.',
              pid, ' of ' || quote_ident(usename), round(extract(epoch FROM now() - xact_start)), state),
       -- The start time keeps this from ending a later transaction on the same connection.
       format('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %s AND xact_start = %L;',
              pid, xact_start),
       extract(epoch FROM now() - xact_start), NULL,
       'Ending the connection rolls its work back. Find out first whether it is a backup, a migration or a job that should finish.'
FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
  AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
  AND (now() - xact_start
         > coalesce(nullif(current_setting('advisors.transaction_age', true), ''), '5 min')::interval
       OR state = 'idle in transaction' AND now() - state_change
         > coalesce(nullif(current_setting('advisors.idle_in_transaction', true), ''), '1 min')::interval)
UNION ALL
SELECT 'skipped', NULL, NULL, format('The login may not see what %s of the connections are doing.', count(*)),
       format('GRANT pg_read_all_stats TO %I;', current_user), 0, NULL, NULL
FROM pg_stat_activity
WHERE datname = current_database() AND backend_type IS NULL AND usesysid IS NOT NULL
HAVING count(*) > 0
