-- $1: the pattern after which a query's text is withheld. $2: how much of the text to give.
-- Follows `recorded`, the rows of pg_stat_statements.
statements AS (
  -- The view has a row for each role that ran a statement, and no id where the login may not see it.
  SELECT queryid, min(query) AS query, count(*) AS entries,
         sum(calls) AS calls, sum(total_exec_time)::numeric AS total_ms, sum(rows) AS rows
  FROM recorded
  WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
  GROUP BY queryid
)
SELECT
  (SELECT coalesce(json_agg(s), '[]') FROM (
     SELECT left(regexp_replace(query, $1, $$\1 [withheld]$$, 'i'), $2) AS query, calls::text,
            round(total_ms, 1)::text AS total_ms, round(total_ms / calls, 2)::text AS mean_ms, rows::text
     FROM statements t WHERE queryid IS NOT NULL ORDER BY t.total_ms DESC LIMIT 20) s) AS slowest,
  coalesce(sum(entries) FILTER (WHERE queryid IS NULL), 0)::int AS hidden
FROM statements
