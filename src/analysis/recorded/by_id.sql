-- Finds the statement whose id is $1, and gives the first $2 characters of its text.
SELECT (SELECT to_json(s) FROM (
          SELECT queryid::text AS query_id, left(query, $2) AS text, length(query)
          FROM recorded WHERE queryid = $1::numeric AND query IS NOT NULL
          ORDER BY toplevel DESC NULLS LAST, calls DESC LIMIT 1) s) AS found,
       json_build_object(
         'unrounded', (SELECT min(queryid)::text FROM recorded
                       WHERE queryid <> $1::numeric AND queryid::float8 = $1::numeric::float8),
         'hidden', (SELECT count(*) FROM recorded WHERE queryid IS NULL)) AS missing
