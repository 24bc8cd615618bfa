-- This picks a few distinct values of each column, by their hash, so that the same rows give the same answer.
-- `typical` stands for the column. `rare` has more of those with the look of an address or a long number, which
-- a few rows among thousands may hold. $1 is the most bytes of each of those three sorts.
SELECT pg_catalog.to_json(relation) AS relation, number,
       coalesce(pg_catalog.array_agg(value) FILTER (WHERE is_typical), '{}') AS typical,
       coalesce(pg_catalog.array_agg(value) FILTER (WHERE NOT is_typical), '{}') AS rare
FROM (SELECT *,
             pg_catalog.row_number() OVER of_column <= 60 AND pg_catalog.sum(bytes) OVER of_column - bytes < $1::int4 AS is_typical,
             look > 0 AND pg_catalog.row_number() OVER of_look <= 15 AND pg_catalog.sum(bytes) OVER of_look - bytes < $1::int4 AS is_rare
      FROM (SELECT *, pg_catalog.hashtext(value) AS hash, pg_catalog.octet_length(value) AS bytes,
                   CASE WHEN value ~ '@[^ @]+[.][A-Za-z]' THEN 1
                        WHEN value ~ '[0-9]{3}[ ).-]{0,2}[0-9]{2,4}[ .-]?[0-9]{4}|[+][0-9]{1,3}[ (]' THEN 2 ELSE 0 END AS look
            FROM (SELECT DISTINCT * FROM ({cells}) AS cell(relation, number, value) WHERE value <> '') AS distinct_cell
            -- The fence keeps the planner from matching each value again for each use of `look`.
            OFFSET 0) AS weighed
      WINDOW of_column AS (PARTITION BY relation, number ORDER BY hash ROWS UNBOUNDED PRECEDING),
             of_look AS (PARTITION BY relation, number, look ORDER BY hash ROWS UNBOUNDED PRECEDING)) AS placed
WHERE is_typical OR is_rare
GROUP BY placed.relation, number
