CASE WHEN starts_with(query, E'SELECT * FROM (\n') AND right(query, 70) ~ '\n\) q LIMIT \$?\d+ OFFSET \$?\d+$'
     THEN regexp_replace(substr(query, 17), '\n\) q LIMIT \$?\d+ OFFSET \$?\d+$', '')
     ELSE query END
