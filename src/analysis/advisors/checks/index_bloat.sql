SELECT w.level, i.schema, i.name,
       format('In index %s on %s, %s was wasted at the last VACUUM or ANALYZE. VACUUM never shrinks an index.',
              i.name, i.table_name, w.amount),
       CASE WHEN i.indisexclusion THEN format('REINDEX INDEX %s;', i.name)
            ELSE E'-- This lets reads and writes go on (SHARE UPDATE EXCLUSIVE). It waits for older transactions, and needs disk for the new index.\n'
                 || format('REINDEX INDEX CONCURRENTLY %s;', i.name) END,
       w.wasted_bytes, i.family || i.indkey::text,
       CASE WHEN i.indisexclusion
            THEN 'The index of an exclusion constraint cannot be rebuilt concurrently, so this locks out writes to the table and nearly all reads until it ends.' END
FROM wasted_space w
JOIN user_indexes i ON i.indexrelid = w.oid
WHERE w.is_notable
UNION ALL
SELECT 'skipped', NULL, NULL, reason, advice, 0, NULL, NULL FROM unmeasured WHERE is_index
