-- Gives the $1 statements that took the most time in all, of those that search a table and have at
-- most $2 characters.
, costliest AS (
    SELECT query AS text, min(queryid)::text AS query_id, sum(calls)::float8 AS calls, sum(total_exec_time) AS time
    FROM recorded
    WHERE length(query) <= $2
      AND (query ~* '^([\s(]|--[^\n]*\n|/\*([^*]|\*+[^*/])*\*+/)*(select|with|update|delete|prepare|declare)\M'
           OR query ~* '^\s*(insert|copy)\M.*\mselect\M.*\mwhere\M')
      AND query ~* '\m(from|update)\M'
      -- No index can be added to a catalogue.
      AND query !~* '\m(from|join)[\s(]+"?(pg_catalog|information_schema)"?\.|\m(from|join)[\s(]+("?\w+"?\.)?"?(pg_|hypopg)|hypopg_'
    GROUP BY query
    ORDER BY time DESC
    LIMIT $1
)
SELECT (SELECT coalesce(json_agg(costliest ORDER BY time DESC), '[]') FROM costliest) AS statements,
       (SELECT count(*)::int FROM recorded WHERE queryid IS NULL) AS hidden
