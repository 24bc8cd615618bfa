SELECT 'warning', schema, name,
       format('Index %s is invalid, so no query uses it%s. It was defined as: %s', name,
              CASE WHEN indisunique THEN ' and it does not guarantee uniqueness' END, pg_get_indexdef(indexrelid)),
       CASE WHEN relkind = 'I'
            THEN '-- Build this index on each partition that lacks it, and attach those with ALTER INDEX ... ATTACH PARTITION.'
            WHEN name ~ '_cc(new|old)[0-9]*"?$' AND NOT relispartition
            THEN E'-- An interrupted REINDEX left this copy behind.\n' || drop_sql
            -- A rebuild would fail again on the rows that failed the build.
            WHEN (indisunique OR indexprs IS NOT NULL OR indpred IS NOT NULL) AND NOT relispartition
            THEN E'-- Afterwards, correct the rows that failed the build and create the index again.\n' || drop_sql
            ELSE format('REINDEX INDEX CONCURRENTLY %s;', name) END,
       reltuples, family || indkey::text
FROM user_indexes
WHERE NOT indisvalid
  -- An index is also invalid while it is being built. Locks show that to any login.
  AND indrelid NOT IN (
    SELECT l.relation FROM pg_locks l JOIN pg_stat_progress_create_index p ON p.pid = l.pid
    WHERE l.mode = 'ShareUpdateExclusiveLock' AND l.relation IS NOT NULL AND p.datname = current_database())
