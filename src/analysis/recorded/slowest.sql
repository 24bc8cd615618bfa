-- Ranks the statements by $1, which is total, mean or calls, and gives the first $2 characters of
-- each text. If $3 is not NULL, it gives only the statement with that id.
, statements AS (
  SELECT queryid, (array_agg(left(query, $2) ORDER BY toplevel DESC NULLS LAST, calls DESC))[1] AS query,
         sum(calls) AS calls, sum(rows) AS rows, sum(total_exec_time)::numeric AS total_ms,
         min(min_exec_time)::numeric AS min_ms, max(max_exec_time)::numeric AS max_ms,
         sum(blocks_read) AS blocks_read, sum(blocks_spilled) AS blocks_spilled, min(since) AS since
  FROM recorded WHERE queryid = coalesce($3::int8, queryid)
  GROUP BY queryid
),
whole AS (
  -- The time of a nested statement is also part of its caller's.
  SELECT sum(total_exec_time) FILTER (WHERE toplevel IS NOT FALSE)::numeric AS total_ms,
         count(*) FILTER (WHERE queryid IS NULL)::int AS hidden
  FROM recorded
)
SELECT
  (SELECT coalesce(json_agg(s), '[]') FROM (
     SELECT queryid::text AS query_id, query, calls::text, round(t.total_ms, 1)::text AS total_ms,
            round(100 * t.total_ms / nullif(greatest(whole.total_ms, t.total_ms), 0), 1)::text AS share_percent,
            round(t.total_ms / calls, 2)::text AS mean_ms, round(min_ms, 2)::text AS min_ms,
            round(max_ms, 2)::text AS max_ms, rows::text, blocks_read::text, blocks_spilled::text,
            replace(to_char(t.since, 'YYYY-MM-DD"T"HH24:MI:SSTZH:TZM'), '+00:00', 'Z') AS since
     FROM statements t
     ORDER BY CASE $1::text WHEN 'mean' THEN t.total_ms / t.calls WHEN 'calls' THEN t.calls END DESC,
              t.total_ms DESC, queryid
     LIMIT 20) s) AS statements,
  hidden
FROM whole
