WITH invalid AS (
  SELECT i.*, name ~ '_cc(new|old)[0-9]*"?$' AS is_leftover,
         indrelid IN (TABLE locked_relations) OR indexrelid IN (TABLE locked_relations) AS is_locked
  FROM user_indexes i
  WHERE NOT indisvalid
    -- An index is also invalid while it is being built. Locks show that to any login.
    AND indrelid NOT IN (
      SELECT l.relation FROM pg_locks l JOIN pg_stat_progress_create_index p ON p.pid = l.pid
      WHERE l.mode = 'ShareUpdateExclusiveLock' AND l.relation IS NOT NULL AND p.datname = current_database())
)
SELECT 'warning', schema, name,
       format('Index %s is invalid, so no query uses it%s.%s', name,
              CASE WHEN indisunique AND indisready AND relkind = 'i'
                   THEN '. It still refuses new duplicates, but the table may hold older ones'
                   WHEN indisunique THEN ' and it does not guarantee uniqueness' END,
              CASE WHEN NOT is_locked THEN ' It was defined as: ' || pg_get_indexdef(indexrelid) END),
       CASE WHEN relkind = 'I'
            THEN '-- Build this index on each partition that lacks it, and attach those with ALTER INDEX ... ATTACH PARTITION.'
            WHEN NOT is_dropped THEN format('REINDEX INDEX CONCURRENTLY %s;', name)
            WHEN is_leftover THEN E'-- Its name is that of a copy left by an interrupted REINDEX.\n' || drop_sql
            ELSE E'-- Afterwards, correct any rows that failed the build and create the index again.\n' || drop_sql END,
       counted_rows, family || indkey::text,
       CASE WHEN relkind = 'I' THEN NULL
            WHEN is_dropped THEN CASE WHEN indisunique AND indisready AND NOT EXISTS (
                SELECT FROM pg_index twin
                WHERE twin.indrelid = i.indrelid AND twin.indisvalid AND twin.indisunique AND i.is_leftover
                  AND (twin.indkey, twin.indclass, twin.indcollation) = (i.indkey, i.indclass, i.indcollation)
                  AND num_nonnulls(twin.indpred, twin.indexprs) = 0)
              THEN 'Dropping it would let duplicates in. If the table holds none, REINDEX INDEX CONCURRENTLY makes it valid instead.' END
            WHEN indisready THEN NULL
            WHEN indisunique OR indexprs IS NOT NULL OR indpred IS NOT NULL
            THEN 'Once rebuilt, it may refuse rows that the table takes today.'
            WHEN method = 'btree' AND EXISTS (
              SELECT FROM pg_attribute
              WHERE attrelid = indrelid AND attnum = ANY (indkey::int2[]) AND attlen = -1 AND atttypmod NOT BETWEEN 0 AND 600
                AND atttypid <> 'numeric'::regtype)
            THEN 'Once rebuilt, it refuses values of over about 2,700 bytes, which the table takes today and which may have failed the build.' END
FROM invalid i,
     -- A rebuild would fail again on the rows that failed the build.
     LATERAL (SELECT NOT relispartition AND (is_leftover OR indisunique OR indexprs IS NOT NULL OR indpred IS NOT NULL)) plan(is_dropped)
