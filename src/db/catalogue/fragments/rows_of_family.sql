-- An aggregate over a table and those beneath it, as `counted` has them. No rows in some of them
-- say nothing of one that was never counted.
CASE WHEN sum(known_rows) FILTER (WHERE relkind NOT IN ('p', 'v')) > 0
       OR bool_and(known_rows IS NOT NULL) FILTER (WHERE relkind NOT IN ('p', 'v'))
     THEN sum(known_rows) FILTER (WHERE relkind NOT IN ('p', 'v')) END
