-- Gives the key, and the first $2 characters of the text, of each entry that is not ours and has an id in $1.
SELECT coalesce(json_agg(json_build_array(json_build_array(queryid, userid::int8, toplevel IS FALSE), left(query, $2))), '[]')::text AS packed
FROM recorded WHERE queryid IN (SELECT unnest($1::int8[]))
