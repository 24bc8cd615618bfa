-- Gives one row with this database's connections, their waits and the roots of those. $1 says
-- whether to list idle connections, and $2 how many characters of a query's text to give.
WITH RECURSIVE here AS (
  SELECT oid FROM pg_database WHERE datname = current_database()
),
waiting AS MATERIALIZED (
  -- pg_blocking_pids pauses the lock manager, so it is asked only about those who wait.
  -- It names a prepared transaction as pid 0.
  SELECT pid, blockers
  FROM (SELECT DISTINCT pid FROM pg_locks WHERE NOT granted) asked, pg_blocking_pids(pid) blockers
  WHERE blockers <> '{}'
),
waits AS (
  SELECT DISTINCT pid, unnest(blockers) AS blocker FROM waiting
),
chains(root, pid) AS (
  SELECT blocker, pid FROM waits WHERE blocker NOT IN (SELECT pid FROM waiting)
  UNION
  SELECT chains.root, waits.pid FROM chains JOIN waits ON waits.blocker = chains.pid
),
-- In a queue, each waits for all before it. The blockers that wait for no one are listed first.
direct AS (
  SELECT pid, (array_agg(blocker ORDER BY blocker IN (SELECT pid FROM waiting), blocker))[1:10] AS pids
  FROM waits GROUP BY pid
),
ultimate AS (
  SELECT pid, (array_agg(root ORDER BY root))[1:10] AS pids FROM chains GROUP BY pid
),
{locks},
{pile_up},
sessions AS (
  SELECT pid, usename AS user, application_name, state, wait_event_type, wait_event, xact_start,
         backend_type, is_superuser,
         CASE WHEN is_superuser THEN current_setting('is_superuser')::bool
              ELSE pg_has_role(usesysid, 'USAGE') OR pg_has_role('pg_signal_backend', 'USAGE') END AS may_signal,
         round(extract(epoch FROM clock_timestamp() - query_start)::numeric, 2) AS query_seconds,
         round(extract(epoch FROM clock_timestamp() - xact_start)::numeric, 2) AS transaction_seconds,
         -- A login without pg_read_all_stats sees who is connected, and nothing of what they do.
         backend_type IS NULL AS hidden,
         CASE WHEN backend_type IS NOT NULL THEN left(
           -- A query is kept in its own database's encoding, on which text functions here could fail.
           CASE WHEN (SELECT pg_encoding_to_char(encoding) FROM pg_database WHERE oid = datid) = getdatabaseencoding()
                THEN {as_written} ELSE encode(textsend(query), 'escape') END,
           $2) END AS query,
         datname = current_database() AND pid <> pg_backend_pid() AND leader_pid IS NULL AS is_local
  FROM pg_stat_activity,
  LATERAL (SELECT usesysid IN (SELECT oid FROM pg_roles WHERE rolsuper) AS is_superuser) its_role
  WHERE datname = current_database() OR pid IN (SELECT root FROM chains)
),
listed AS (
  SELECT * FROM sessions
  WHERE is_local AND ($1::bool OR state IS DISTINCT FROM 'idle' OR pid IN (SELECT blocker FROM waits))
),
roots AS (
  SELECT root AS pid, count(*) AS blocks FROM chains
  WHERE pid IN (SELECT pid FROM listed) GROUP BY root
),
shown AS (
  SELECT * FROM listed ORDER BY query_seconds DESC NULLS LAST, pid LIMIT 100
),
longest_waits AS (
  SELECT DISTINCT ON (blocker) blocker AS pid, wait FROM conflicts LEFT JOIN listed USING (pid)
  ORDER BY blocker, query_seconds DESC NULLS LAST, conflicts.pid
)
SELECT
  (SELECT coalesce(json_agg(c), '[]') FROM (
     SELECT pid, l.user, application_name, state, wait_event_type, wait_event,
            query_seconds::text, transaction_seconds::text,
            coalesce(direct.pids, '{}') AS blocked_by, coalesce(ultimate.pids, '{}') AS root_blockers, query
     FROM shown l LEFT JOIN direct USING (pid) LEFT JOIN ultimate USING (pid)
     ORDER BY l.query_seconds DESC NULLS LAST, pid) c) AS connections,
  (SELECT coalesce(json_agg(wait ORDER BY pid), '[]') FROM conflicts JOIN direct USING (pid)
   WHERE blocker = pids[1] AND pid IN (SELECT pid FROM shown)) AS waits,
  (SELECT coalesce(json_agg(p), '[]') FROM ({progress}) p) AS progress,
  (SELECT coalesce(json_agg(r), '[]') FROM (
     SELECT pid, blocks, s.user, CASE pid WHEN 0 THEN 'prepared transaction' ELSE state END AS state,
            transaction_seconds::text, query, wait, backend_type, is_superuser IS TRUE AS is_superuser,
            (may_signal AND has_function_privilege('pg_terminate_backend' ||
               CASE WHEN current_setting('server_version_num')::int < 140000 THEN '(int)' ELSE '(int, bigint)' END,
               'EXECUTE')) IS TRUE AS login_may_end,
            to_regrole('pg_signal_autovacuum_worker') IS NOT NULL AS has_autovacuum_role
     FROM roots LEFT JOIN sessions s USING (pid) LEFT JOIN longest_waits USING (pid)
     ORDER BY blocks DESC, s.transaction_seconds DESC NULLS LAST, pid LIMIT 10) r) AS blocking_roots,
  (SELECT to_json(p) FROM (
     SELECT pile_up.table, behind, ARRAY(SELECT DISTINCT root FROM chains WHERE pid = ANY (pids)) AS roots,
            (SELECT coalesce(json_agg(q), '[]') FROM (
               SELECT pid, s.user, is_superuser IS TRUE AS is_superuser, query,
                      (SELECT min(mode) FROM locks WHERE locks.pid = s.pid AND NOT granted) AS wanted_mode,
                      (may_signal AND has_function_privilege('pg_cancel_backend(int)', 'EXECUTE')) IS TRUE
                        AS login_may_cancel
               FROM sessions s WHERE pid = ANY (pids) ORDER BY query_seconds DESC NULLS LAST, pid) q) AS requests
     FROM pile_up) p) AS pile_up,
  (SELECT to_json(o) FROM (
     SELECT pid, transaction_seconds::int AS seconds FROM listed
     WHERE transaction_seconds IS NOT NULL ORDER BY xact_start LIMIT 1) o) AS oldest_transaction,
  count(*)::int AS total,
  count(*) FILTER (WHERE state = 'active')::int AS active,
  count(*) FILTER (WHERE state LIKE 'idle in transaction%')::int AS idle_in_transaction,
  count(*) FILTER (WHERE pid IN (SELECT pid FROM waiting))::int AS blocked,
  count(*) FILTER (WHERE hidden)::int AS hidden,
  (SELECT count(*) FROM roots)::int AS root_count
FROM listed
