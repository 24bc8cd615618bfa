-- A table gets one finding, with its next step: release what holds its dead rows, remove them, or
-- give back the space that they left.
WITH sparse AS (
  SELECT table_oid AS oid, max(level) AS level, sum(wasted_bytes) AS wasted_bytes,
         string_agg(format('%s, %s held no live row at the last VACUUM or ANALYZE.',
                           CASE WHEN oid = table_oid THEN 'In ' ELSE 'In the TOAST table of ' END || table_oid::regclass, amount),
                    ' ' ORDER BY oid <> table_oid) AS words
  FROM wasted_space WHERE NOT is_index AND is_notable GROUP BY table_oid
)
SELECT CASE WHEN dead IS NULL THEN sparse.level ELSE 'warning' END, r.schema, r.name,
       concat_ws(' ',
         CASE WHEN dead IS NOT NULL THEN format('%s has about %s dead rows and %s live ones. Scans may read both.', r.name, dead, live) END,
         CASE WHEN is_held THEN format('It was vacuumed %s s ago, but VACUUM cannot remove the rows, which are held by %s.',
                                       greatest(round(extract(epoch FROM now() - vacuumed)), 0), holder)
              WHEN holder IS NOT NULL THEN format('If VACUUM leaves them, they are held by %s.', holder) END,
         CASE WHEN holder IS NOT NULL THEN format('That holds back cleanup by %s transaction%s.', holder_age, CASE WHEN holder_age > 1 THEN 's' END) END,
         words,
         CASE WHEN dead IS NULL AND {changed_rows(r.oid, r.counted_rows)} > 1000 + 0.2 * r.counted_rows
              THEN 'Its rows may have grown wider since they were analysed, so run ANALYZE and look again before a rewrite.' END),
       CASE WHEN is_held THEN release || format(E'\nVACUUM (ANALYZE) %s;', coalesce(r.family, r.name))
            WHEN dead IS NULL THEN format('VACUUM (FULL, ANALYZE) %s;', r.name)
            ELSE E'-- This lets reads and writes go on (SHARE UPDATE EXCLUSIVE), and frees the space for new rows.\n'
                 || CASE WHEN words IS NULL THEN '' ELSE E'-- Only VACUUM FULL shrinks the file, and that locks out both (ACCESS EXCLUSIVE).\n' END
                 || format('VACUUM (ANALYZE) %s;', r.name) END,
       coalesce(wasted_bytes, 100.0 * dead), r.family || (dead IS NULL),
       CASE WHEN is_held THEN risk
            WHEN dead IS NULL
            THEN 'VACUUM FULL locks out reads and writes (ACCESS EXCLUSIVE) until it has copied the live rows, and needs disk for that copy. '
                 || 'pg_repack does the same with brief locks. New rows reuse the space, so leave a table that will fill again.' END
FROM user_relations r
LEFT JOIN sparse USING (oid)
LEFT JOIN (SELECT * FROM dead_rows WHERE dead > 0.2 * live) d USING (oid)
WHERE dead IS NOT NULL OR words IS NOT NULL
UNION ALL
SELECT 'skipped', NULL, NULL, reason, advice, 0, NULL, NULL FROM unmeasured WHERE NOT is_index
UNION ALL
TABLE skipped_on_replica
