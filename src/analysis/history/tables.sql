-- Finds the tables in which migration runners keep their history. $1 lists each runner's pattern for the table's name, and the
-- columns that it must have. The first runner that fits has the table.
-- The names are sifted once, and not again for each runner.
WITH candidate AS MATERIALIZED (
    SELECT oid, relname, relnamespace FROM pg_class
    WHERE relkind = 'r' AND relpersistence <> 't' AND lower(relname) LIKE ANY ('{%migration%,%history%,%version%,%changelog%}')
)
SELECT DISTINCT ON (nspname, relname) runner::int4 AS runner, nspname AS schema, relname AS name, {can_read(c.oid, c.relnamespace)} AS is_readable
FROM ROWS FROM (json_to_recordset($1::json) AS (pattern text, columns name[])) WITH ORDINALITY AS known (pattern, columns, runner),
     -- The fence keeps the planner from testing the columns of every table.
     LATERAL (SELECT * FROM candidate WHERE relname ~* pattern OFFSET 0) c
     JOIN pg_namespace n ON n.oid = relnamespace
WHERE columns <@ ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid)
  -- Reading a column of a user's own type could run that user's code.
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND atttypid >= 16384)
ORDER BY nspname, relname, runner
