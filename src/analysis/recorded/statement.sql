-- $1: a query id. $2: how much of its text to give.
SELECT (SELECT to_json(s) FROM (
          SELECT queryid::text AS query_id, left(query, $2) AS text, length(query)
          FROM recorded WHERE queryid = $1::numeric AND query IS NOT NULL
          ORDER BY toplevel DESC NULLS LAST, calls DESC LIMIT 1) s) AS found,
       (SELECT min(queryid)::text FROM recorded
        WHERE queryid <> $1::numeric AND queryid::float8 = $1::numeric::float8) AS unrounded,
       (SELECT count(*)::int FROM recorded WHERE queryid IS NULL) AS hidden
