-- A partitioned index is judged, and dropped, as a whole.
WITH unused AS (
  SELECT coalesce(pg_partition_root(indexrelid), indexrelid)::oid AS indexrelid,
         array_agg(indexrelid) AS parts, sum(last_known_bytes) AS last_known_bytes
  FROM user_indexes
  WHERE relkind = 'i' AND indisvalid AND NOT indisunique AND NOT indisexclusion AND NOT pg_is_in_recovery()
  GROUP BY 1
  HAVING sum(pg_stat_get_numscans(indexrelid)) = 0 AND sum(counted_rows) > 10000
)
SELECT 'info', i.schema, i.name,
       format('Index %s on %s (%s) has no scan on record on this server since %s on %s, yet writes maintain it. '
              || 'The index''s own age is unknown, and it may be newer than that.',
              i.name, i.table_name, pg_size_pretty(size.bytes), counting.event, counting.since::date),
       E'-- Scans on replicas are not counted here: check there first.\n' || i.drop_sql,
       size.bytes, i.family || i.indkey::text,
       CASE WHEN NOT current_setting('track_counts')::bool THEN 'track_counts is off, so no scan is counted.'
            WHEN counting.since > now() - interval '14 days'
            THEN format('Scans may have been counted for under two weeks, which is too short to call it unused. Look again after %s.',
                        (counting.since + interval '14 days')::date)
            WHEN EXISTS (SELECT FROM pg_stat_replication) OR (SELECT is_aurora FROM platform)
            THEN 'This server may have replicas that use the index.'
            WHEN i.indisclustered THEN 'CLUSTER orders the table by this index, and would fail without it.'
            WHEN EXISTS (SELECT FROM pg_index other
                         WHERE other.indrelid = i.indrelid AND other.indexrelid <> i.indexrelid AND other.indkey[0] = i.indkey[0]
                           AND NOT other.indisunique AND other.indkey::int2[] <@ i.indkey::int2[]
                           AND (i.relkind = 'I' OR pg_stat_get_numscans(other.indexrelid) > 0))
            THEN 'duplicate_index may drop another index in favour of this one. Keep one of the two.' END
FROM unused u
JOIN user_indexes i USING (indexrelid),
     counting_period counting,
     LATERAL (SELECT CASE WHEN u.parts && ARRAY(SELECT relation FROM locked_relations) THEN u.last_known_bytes
                          ELSE (SELECT sum(pg_relation_size(part)) FROM unnest(u.parts) part) END) size(bytes)
-- Dropping the index of a foreign key would only trade this finding for a worse one.
WHERE NOT EXISTS (SELECT FROM foreign_key_indexes k WHERE k.indexrelid = i.indexrelid)
UNION ALL
TABLE skipped_on_replica
