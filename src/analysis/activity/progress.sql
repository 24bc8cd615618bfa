-- Lists index builds and vacuums, with the count that moves in their present phase. A login without
-- pg_read_all_stats sees no phase of other roles' work.
SELECT pid, command, nullif(relid, 0)::regclass::text AS table, nullif(index_relid, 0)::regclass::text AS index, phase,
       round(100.0 * least(done, total) / nullif(total, 0), 1)::text AS phase_percent,
       CASE WHEN total > 0 THEN format('%s of %s %s', done, total, unit) END AS done
FROM (
  SELECT pid, datid, command, relid, index_relid, phase, unit,
         CASE unit WHEN 'transactions' THEN lockers_done WHEN 'rows' THEN tuples_done ELSE blocks_done END AS done,
         CASE unit WHEN 'transactions' THEN lockers_total WHEN 'rows' THEN tuples_total
                   WHEN 'blocks' THEN blocks_total END AS total
  FROM (SELECT *, CASE WHEN phase LIKE 'waiting%' THEN 'transactions'
                       WHEN phase LIKE '%sorting%' THEN NULL
                       WHEN phase LIKE 'building%' AND tuples_total > 0 THEN 'rows'
                       ELSE 'blocks' END AS unit
        FROM pg_stat_progress_create_index) p
  UNION ALL
  -- Indexes are counted from PostgreSQL 17.
  SELECT pid, datid, 'VACUUM', relid, 0, phase, CASE WHEN phase LIKE '%indexes' THEN 'indexes' ELSE 'blocks' END,
         CASE WHEN phase LIKE '%indexes' THEN (to_json(v) ->> 'indexes_processed')::int8
              WHEN phase = 'vacuuming heap' THEN heap_blks_vacuumed ELSE heap_blks_scanned END,
         CASE WHEN phase LIKE '%indexes' THEN (to_json(v) ->> 'indexes_total')::int8
              WHEN phase IN ('scanning heap', 'vacuuming heap') THEN heap_blks_total END
  FROM pg_stat_progress_vacuum v
  UNION ALL
  SELECT pid, datid, command, relid, 0, phase, 'blocks', heap_blks_scanned,
         CASE phase WHEN 'seq scanning heap' THEN heap_blks_total END
  FROM pg_stat_progress_cluster
  UNION ALL
  SELECT pid, datid, 'ANALYZE', relid, 0, phase, 'blocks', sample_blks_scanned,
         CASE WHEN phase LIKE 'acquiring%' THEN sample_blks_total END
  FROM pg_stat_progress_analyze
) work
WHERE datid = (TABLE here) AND phase IS NOT NULL
ORDER BY pid LIMIT 20
