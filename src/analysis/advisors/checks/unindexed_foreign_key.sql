WITH unindexed AS (
  SELECT * FROM foreign_keys k
  WHERE NOT EXISTS (SELECT FROM foreign_key_indexes i WHERE i.foreign_key = k.oid)
)
SELECT DISTINCT ON (conrelid, columns)
       'warning', schema, format('%I on %s', conname, table_name),
       format('No usable index leads with the columns of foreign key %I on %s (%s), so each delete from %s may scan the table.',
              conname, table_name, columns, confrelid::regclass),
       format(CASE relkind WHEN 'r' THEN 'CREATE INDEX CONCURRENTLY ON %s (%s);'
                   ELSE E'-- Writes wait while this is built.\nCREATE INDEX ON %s (%s);' END, table_name, columns),
       counted_rows, family || columns, NULL
FROM unindexed
WHERE conparentid = 0
  -- A partitioned table needs no index of its own if each partition has one.
  AND (relkind = 'r' OR (family, columns) IN (
         SELECT family, columns FROM unindexed WHERE relkind = 'r' AND family IS NOT NULL))
ORDER BY conrelid, columns, conname
