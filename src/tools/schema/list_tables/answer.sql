-- This follows tables.sql and beside_tables.sql, and ends the statement.
SELECT
    (SELECT coalesce(json_agg(json_build_object(
                'schema', s.nspname,
                'name', s.relname,
                'kind', s.relkind,
                'estimated_rows', t.counted_rows::int8::text,
                'total_size', pg_size_pretty(coalesce(t.bytes, 0)),
                'is_size_estimated', t.is_estimate,
                -- This keeps over 200 characters even in SQL_ASCII, where left() counts bytes.
                'comment', left(d.description, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 804 ELSE 201 END),
                'partitions', CASE WHEN s.relkind = 'p' THEN t.beneath END,
                'children', CASE WHEN s.relkind <> 'p' THEN nullif(t.beneath, 0) END,
                'referring_tables', (TABLE referring) -> s.oid::text,
                'matched', CASE WHEN cardinality(s.matched) > 8
                                THEN s.matched[:7] || ((cardinality(s.matched) - 7) || ' more') ELSE s.matched END
            ) ORDER BY s.place), '[]')
     FROM shown s
     JOIN storage t ON t.root = s.oid
     LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = s.oid AND d.objsubid = 0) AS tables,
    (SELECT coalesce(json_agg(json_build_object(
                'schema', a.nspname,
                'table', a.relname,
                'name', a.attname,
                'type', t.sql_type,
                'full_type', format_type(a.atttypid, a.atttypmod),
                'nullable', {can_be_null(a, t)},
                -- A default names no column, so it prints without the table and its lock.
                'default', CASE WHEN a.attgenerated <> '' OR d.oid IS NULL THEN NULL
                                WHEN EXISTS (SELECT FROM needs_locked WHERE classid = d.tableoid AND objid = d.oid) THEN '[locked]'
                                ELSE pg_get_expr(d.adbin, 0) END
            ) ORDER BY a.place, a.attnum), '[]')
     FROM attribute a
     CROSS JOIN jsonb_to_record((TABLE column_types) -> a.atttypid::text) AS t(sql_type text, is_not_null bool)
     LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum) AS columns,
    CASE WHEN (TABLE extent) THEN
        (SELECT json_agg(json_build_array(nspname, relname, relkind) ORDER BY place) FROM ranked WHERE place <= $8::int8) END AS names,
    (SELECT count(*)::int4 FROM matching WHERE NOT of_extension) AS table_total,
    (SELECT count(*)::int4 FROM relation WHERE NOT readable AND NOT of_extension AND NOT relispartition) AS unreadable,
    (SELECT count(*)::int4 FROM matching WHERE of_extension) AS extension_tables,
    ARRAY(SELECT DISTINCT nspname::text FROM matching WHERE of_extension ORDER BY 1 LIMIT 5) AS extension_schemas,
    ARRAY(SELECT given FROM asked WHERE oid IS NULL LIMIT 5) AS unknown_schemas,
    (TABLE comments) AS comments,
    (SELECT coalesce(json_agg(item ORDER BY place), '[]') FROM shown_routine) AS functions,
    (SELECT count(*)::int4 FROM matching_routine) AS function_total,
    (SELECT coalesce(json_agg(ARRAY[nspname, relname]), '[]')
     FROM shown WHERE {was_dropped(oid)}) AS dropped
