-- Estimates how many pages each large table and B-tree would need if it were written afresh. It
-- takes no lock and reads no page: sizes and rows are those of the last VACUUM or ANALYZE, and
-- widths come from pg_stats. Where something is unknown, the estimate errs towards less waste.

page_format AS (
  SELECT current_setting('block_size')::float8 AS page_bytes, 1024 * 1024 AS least_waste
),

-- Each table, and its TOAST table. Rows that came after the last count have filled some of the
-- room. A session can report its rows twice, hence the second bound on them.
counted_heaps AS MATERIALIZED (
  SELECT c.oid, r.oid AS table_oid, r.schema, c.relname, c.relpages, c.relnatts, c.reloptions,
         greatest(c.reltuples, least(pg_stat_get_live_tuples(c.oid),
                                     pg_stat_get_tuples_inserted(c.oid) - pg_stat_get_tuples_deleted(c.oid))) AS rows
  FROM (SELECT oid, schema, unnest(ARRAY[oid, reltoastrelid]) AS part FROM user_relations WHERE relkind IN ('r', 'm')) r
  JOIN pg_class c ON c.oid = r.part
  WHERE c.reltuples >= 0 AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'heap')
),

large_heaps AS (
  SELECT * FROM counted_heaps WHERE relpages > (SELECT least_waste / page_bytes FROM page_format)
),

-- A partial index is counted from a sample of 30,000 rows, which can miss a few of its own.
large_btrees AS MATERIALIZED (
  SELECT i.indexrelid AS oid, i.indrelid, i.indkey, i.indpred IS NOT NULL AS is_partial, i.schema, i.relname,
         heap.relname AS table_relname, c.relpages, c.reloptions,
         greatest(c.reltuples, 0) + CASE WHEN i.indpred IS NULL THEN greatest(heap.rows - c.reltuples, 0)
                                         ELSE 3 * heap.rows / 30000 END AS rows,
         i.indpred IS NULL AND NOT i.indisunique AND i.indnatts = i.indnkeyatts
           AND NOT EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
                           WHERE CASE option_name WHEN 'deduplicate_items' THEN NOT option_value::bool END)
           AND i.indclass::oid[] <@ ARRAY(SELECT class.oid FROM pg_opclass class JOIN pg_amproc
                                          ON (amprocfamily, amproclefttype, amprocnum) = (opcfamily, opcintype, 4))
           AND NOT i.indcollation::oid[] && ARRAY(SELECT oid FROM pg_collation WHERE NOT collisdeterministic)
           AS is_deduplicated
  FROM user_indexes i
  JOIN pg_class c ON c.oid = i.indexrelid
  JOIN counted_heaps heap ON heap.oid = i.indrelid
  WHERE i.method = 'btree' AND i.indisvalid AND i.last_known_bytes > (SELECT least_waste FROM page_format)
),

-- An index's plain column has its statistics under the table's name, and an expression under the
-- index's. The table's share of nulls says nothing about the rows of a partial index.
stored_columns AS MATERIALIZED (
  SELECT h.oid, attnum, attlen, attalign, h.schema AS schemaname, h.relname::text AS tablename, attname::text, false AS is_partial
  FROM large_heaps h JOIN pg_attribute ON attrelid = h.oid
  WHERE h.oid = h.table_oid AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v'
  UNION ALL
  SELECT b.oid, a.attnum, a.attlen, a.attalign, b.schema,
         CASE WHEN plain.attname IS NULL THEN b.relname ELSE b.table_relname END::text, coalesce(plain.attname, a.attname)::text, b.is_partial
  FROM large_btrees b JOIN pg_attribute a ON a.attrelid = b.oid
  LEFT JOIN pg_attribute plain ON (plain.attrelid, plain.attnum) = (b.indrelid, b.indkey[a.attnum - 1])
),

-- A short value of varying length is stored without padding.
column_widths AS (
  SELECT oid, attnum, CASE WHEN attlen > 0 THEN attlen ELSE avg_width END AS width,
         CASE WHEN attlen < 0 AND avg_width < 128 THEN 1 ELSE 2 ^ (strpos('csid', attalign::text) - 1) END AS alignment,
         CASE WHEN is_partial THEN 0 ELSE coalesce(null_frac, 0) END::float8 AS null_share, n_distinct
  FROM stored_columns
  LEFT JOIN (SELECT schemaname::text, tablename::text, attname::text, null_frac, avg_width, n_distinct FROM pg_stats
             WHERE NOT inherited AND tablename = ANY (ARRAY(SELECT DISTINCT tablename FROM stored_columns))) known
  USING (schemaname, tablename, attname)
),

-- This lays out an average row, column by column. `data_bytes` is null if a width is unknown.
row_layouts AS MATERIALIZED (
  SELECT oid, share_with_nulls, distinct_counts,
         (WITH RECURSIVE laid(n, bytes) AS (
            SELECT 1, 0::float8
            UNION ALL
            SELECT n + 1, bytes + (1 - null_shares[n]) * (ceil(round(bytes) / alignments[n]) * alignments[n] - round(bytes) + widths[n])
            FROM laid WHERE n <= cardinality(widths))
          SELECT ceil(round(bytes) / 8) * 8 FROM laid WHERE n > cardinality(widths)) AS data_bytes
  FROM (SELECT oid, array_agg(width ORDER BY attnum) AS widths, array_agg(alignment ORDER BY attnum) AS alignments,
               array_agg(null_share ORDER BY attnum) AS null_shares, array_agg(n_distinct) AS distinct_counts,
               least(sum(null_share), 1) AS share_with_nulls
        FROM column_widths GROUP BY oid) each_relation
),

-- A page has a header of 24 bytes, and each row a pointer of 4, a header of 23 and perhaps a bitmap of
-- its nulls. Any four chunks of TOAST fit on a page, and so does any one row of unknown width.
heap_needs AS (
  SELECT oid, table_oid, relpages, data_bytes IS NOT NULL OR oid <> table_oid AS is_known,
         ceil(rows / CASE WHEN oid <> table_oid THEN 4 ELSE greatest(1, floor(
           (page_bytes * coalesce(substring(reloptions::text FROM 'fillfactor=([0-9.]+)')::float8, 100) / 100 - 24)
           / (28 + share_with_nulls * 8 * ceil((relnatts - 8) / 64.0) + data_bytes))) END) AS needed_pages
  FROM large_heaps LEFT JOIN row_layouts USING (oid) CROSS JOIN page_format
),

-- An entry has a pointer of 4 bytes and a header of 8, or 16 with nulls. Deduplication keeps a key
-- once for each 800 bytes of its rows' addresses, which take 6 each. A sample underrates the number
-- of keys, so this takes the most that it allows. Inner pages add an entry for each leaf.
btree_needs AS (
  SELECT oid, indrelid AS table_oid, relpages, data_bytes IS NOT NULL AS is_known,
         1 + ceil(coalesce(
           least(rows * entry, keys * (entry + 4) + rows * 6 * (1 + entry / greatest(800 - entry, 6)))
           / greatest(entry, page_bytes * coalesce(substring(reloptions::text FROM 'fillfactor=([0-9.]+)')::float8, 90) / 100 - 40 - entry)
           * (1 + entry / (0.7 * page_bytes)), rows)) AS needed_pages
  FROM (SELECT *, 12 + 8 * share_with_nulls + data_bytes AS entry,
               CASE WHEN is_deduplicated AND array_position(distinct_counts, NULL) IS NULL AND 0 <> ALL (distinct_counts)
                    THEN exp((SELECT least(sum(ln(1 + CASE WHEN n > 0 THEN n ELSE -n * rows END)), 50) FROM unnest(distinct_counts) n))
                         * greatest(rows / 30000, 1) END AS keys
        FROM large_btrees JOIN row_layouts USING (oid)) each_index
  CROSS JOIN page_format
),

-- If `is_known` is false, the waste may be far more than this. Inserts alone can leave a B-tree's
-- pages half full, so it takes more waste to be notable there.
wasted_space AS MATERIALIZED (
  SELECT oid, table_oid, is_index, is_known, wasted_bytes,
         wasted_bytes > least_waste AND share >= CASE WHEN is_index THEN 0.5 ELSE 0.4 END AS is_notable,
         CASE WHEN wasted_bytes > 10 * least_waste THEN 'warning' ELSE 'info' END AS level,
         format('%s %s of its %s (%s%%)', CASE WHEN is_known THEN 'an estimated' ELSE 'by estimate at least' END,
                pg_size_pretty(wasted_bytes::int8), pg_size_pretty((relpages * page_bytes)::int8), least(round(100 * share), 99)) AS amount
  FROM (SELECT *, false AS is_index FROM heap_needs UNION ALL SELECT *, true FROM btree_needs) needs
  CROSS JOIN page_format
  CROSS JOIN LATERAL (SELECT (relpages - needed_pages) * page_bytes AS wasted_bytes, 1 - needed_pages / relpages AS share) waste
),

-- The rows under `skipped` for relations with a column whose width is unknown.
unmeasured AS (
  SELECT is_index,
         format('No estimate of wasted space for %s%s, because %s.', array_to_string((array_agg(name ORDER BY name))[1:3], ', '),
                ' and ' || nullif(greatest(count(*) - 3, 0), 0) || ' more',
                CASE WHEN is_hidden THEN 'this login cannot see the statistics of every column'
                     ELSE 'a column has no statistics' END) AS reason,
         CASE WHEN is_hidden
              THEN '-- That takes SELECT on each column, and no row-level security that applies. For an index on an expression, it takes the owner or pg_read_all_data.'
              ELSE format('ANALYZE %s;', array_to_string((array_agg(DISTINCT table_name))[1:20], ', ')) END AS advice
  FROM (SELECT is_index, w.oid::regclass::text AS name, table_oid::regclass::text AS table_name,
               row_security_active(table_oid) OR NOT has_table_privilege(
                 CASE WHEN w.oid IN (SELECT indexrelid FROM user_indexes WHERE indexprs IS NOT NULL) THEN w.oid ELSE table_oid END,
                 'SELECT') AS is_hidden
        FROM wasted_space w WHERE NOT is_known AND NOT is_notable) unknown
  WHERE is_hidden IS NOT NULL GROUP BY is_index, is_hidden
)
