-- $1 the most statements to return, $2 the longest text.
WITH here AS (
    SELECT query, queryid, calls, total_exec_time
    FROM {schema}.pg_stat_statements
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
),
costliest AS (
    SELECT query AS text, sum(calls)::float8 AS calls, sum(total_exec_time) AS time
    FROM here
    WHERE length(query) <= $2
      AND query ~* '^([\s(]|--[^\n]*\n|/\*([^*]|\*+[^*/])*\*+/)*(select|with|update|delete)\M'
      AND query ~* '\m(from|update)\M'
      -- No index can be added to a catalogue, and this server's own look-ups read nothing else.
      AND query !~* '\m(pg_catalog|information_schema)"?\.|\m(from|join)[\s(]+("?\w+"?\.)?"?(pg_|hypopg)|hypopg_'
    GROUP BY query
    ORDER BY time DESC
    LIMIT $1
)
SELECT (SELECT coalesce(json_agg(costliest ORDER BY time DESC), '[]') FROM costliest) AS statements,
       (SELECT count(*)::int FROM here WHERE queryid IS NULL) AS hidden
