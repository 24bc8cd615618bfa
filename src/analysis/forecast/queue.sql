-- Lists who holds or awaits a lock on the relations in $1. A prepared transaction has no pid.
SELECT l.pid, l.relation::int4 AS relation, l.mode AS lock, l.granted AS is_granted,
       a.usename::text AS "user", nullif(a.application_name, '') AS application,
       CASE WHEN l.pid IS NULL THEN 'prepared transaction'
            WHEN a.backend_type = 'autovacuum worker' THEN 'autovacuum' ELSE a.state END AS state,
       extract(epoch FROM clock_timestamp() - a.xact_start)::int4 AS transaction_seconds
FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid
WHERE l.locktype = 'relation' AND l.mode <> 'SIReadLock' AND l.pid IS DISTINCT FROM pg_backend_pid() AND a.leader_pid IS NULL
  AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND l.relation IN (SELECT value::oid FROM json_array_elements_text($1::json))
ORDER BY a.xact_start NULLS FIRST, l.pid
LIMIT 20000
