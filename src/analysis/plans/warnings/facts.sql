-- Describes each table in $1, a JSON array of {oid, columns, values}, with the columns that it names.
SELECT c.oid, quote_ident(n.nspname) AS schema, format('%I.%I', n.nspname, c.relname) AS name,
       counted.rows AS counted_rows, {changed_rows(c.oid, counted.rows)} AS changed_rows,
       ARRAY(SELECT a.attname
             FROM pg_partitioned_table p
             JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = ANY (p.partattrs)
             WHERE p.partrelid = pg_partition_root(c.oid) AND p.partexprs IS NULL
             ORDER BY array_position(p.partattrs::int2[], a.attnum)) AS partition_key,
       (SELECT count(*)::int4 FROM {families(SELECT pg_partition_root(c.oid)::oid)} family WHERE relkind <> 'p') AS partition_count,
       (SELECT coalesce(json_agg(json_build_object(
                   'name', index.relname,
                   'is_partial', i.indpred IS NOT NULL,
                   'keys', ARRAY(SELECT coalesce(
                                     (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k]),
                                     CASE WHEN c.oid NOT IN (TABLE locked) THEN pg_get_indexdef(i.indexrelid, k + 1, false) END,
                                     '')
                                 FROM generate_series(0, i.indnkeyatts - 1) AS k ORDER BY k),
                   'orders', ARRAY(SELECT (ARRAY['', ' DESC NULLS LAST', ' NULLS FIRST', ' DESC'])[i.indoption[k] + 1]
                                   FROM generate_series(0, i.indnkeyatts - 1) AS k ORDER BY k)) ORDER BY index.relname), '[]')
        FROM pg_index i
        JOIN pg_class index ON index.oid = i.indexrelid
        JOIN pg_am m ON m.oid = index.relam
        WHERE i.indrelid = c.oid AND i.indisvalid AND m.amname = 'btree') AS indexes,
       (SELECT coalesce(json_object_agg(e.stxname, ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (e.stxkeys))), '{}')
        FROM pg_statistic_ext e WHERE e.stxrelid = c.oid) AS extended_statistics,
       current_setting('server_version_num')::int4 AS server_version,
       (SELECT coalesce(json_agg(json_build_object(
                   'name', a.attname,
                   'sql', quote_ident(a.attname),
                   'type_name', format_type((SELECT base FROM {type_layers(a.atttypid)} layers), NULL),
                   'statistics_target', CASE WHEN a.attstattarget >= 0 THEN a.attstattarget
                                             ELSE current_setting('default_statistics_target')::int4 END,
                   -- pg_stats leaves out the columns that the login cannot read, and tables that a policy filters.
                   'statistics', (
                       SELECT json_build_object(
                           'commonest_share', coalesce(s.most_common_freqs[1], 0),
                           'typical_share', greatest(1 - s.null_frac - coalesce((SELECT sum(f) FROM unnest(s.most_common_freqs) f), 0), 0)
                                            / greatest(CASE WHEN s.n_distinct < 0 THEN -s.n_distinct * counted.rows ELSE s.n_distinct END
                                                       - coalesce(cardinality(s.most_common_freqs), 0), 1),
                           'shares', (SELECT coalesce(json_object_agg(pair ->> 1, s.most_common_freqs[place]), '{}')
                                      FROM json_array_elements(wanted.values) pair,
                                           array_position(s.most_common_vals::text::text[], pair ->> 1) place
                                      WHERE pair ->> 0 = a.attname::text AND place IS NOT NULL))
                       FROM pg_stats s
                       WHERE (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname) AND NOT s.inherited))), '[]')
        FROM pg_attribute a
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND a.attname = ANY (wanted.columns)) AS columns
FROM json_to_recordset($1) AS wanted (oid oid, columns name[], "values" json)
JOIN pg_class c USING (oid)
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT coalesce({counted_rows(c)}, 0) AS rows) counted
