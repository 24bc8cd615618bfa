-- Follows tables.sql and beside_tables.sql.
SELECT
    (SELECT coalesce(json_agg(json_build_object(
                'schema', s.nspname,
                'name', s.relname,
                'kind', CASE s.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view'
                                       WHEN 'p' THEN 'partitioned table' ELSE 'foreign table' END,
                'estimated_rows', coalesce(t.leaf_rows, t.parent_rows)::int8::text,
                'total_size', pg_size_pretty(coalesce(t.bytes, 0)),
                'is_size_estimated', t.is_estimate,
                -- Over 200 characters even in SQL_ASCII, where this counts bytes.
                'comment', left(d.description, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 804 ELSE 201 END),
                'partitions', CASE WHEN s.relkind = 'p' THEN t.beneath END,
                'children', CASE WHEN s.relkind <> 'p' THEN nullif(t.beneath, 0) END,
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
                -- As information_schema spells it, which has no rows for materialized views.
                'type', CASE WHEN base.typelem <> 0 AND base.typlen = -1 THEN 'ARRAY'
                             WHEN base.typnamespace = 'pg_catalog'::regnamespace THEN format_type(base.oid, NULL)
                             ELSE 'USER-DEFINED' END,
                'full_type', format_type(a.atttypid, a.atttypmod),
                'nullable', NOT (t.typnotnull OR a.attnotnull AND NOT EXISTS (
                    SELECT FROM pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated)),
                -- A default names no column, so it prints without the table and its lock.
                'default', CASE WHEN a.attgenerated <> '' OR d.oid IS NULL THEN NULL
                                WHEN EXISTS (SELECT FROM needs_locked WHERE classid = d.tableoid AND objid = d.oid) THEN '[locked]'
                                ELSE pg_get_expr(d.adbin, 0) END
            ) ORDER BY a.place, a.attnum), '[]')
     FROM attribute a
     JOIN pg_type t ON t.oid = a.atttypid
     JOIN pg_type base ON base.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
     LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum) AS columns,
    (SELECT count(*)::int4 FROM matching WHERE NOT of_extension) AS table_total,
    (SELECT count(*)::int4 FROM relation WHERE NOT readable AND NOT of_extension AND NOT relispartition) AS unreadable,
    (SELECT count(*)::int4 FROM matching WHERE of_extension) AS extension_tables,
    ARRAY(SELECT DISTINCT nspname::text FROM matching WHERE of_extension ORDER BY 1 LIMIT 5) AS extension_schemas,
    ARRAY(SELECT given FROM asked WHERE oid IS NULL LIMIT 5) AS unknown_schemas,
    (TABLE comments) AS comments,
    (SELECT coalesce(json_agg(item ORDER BY place), '[]') FROM shown_routine) AS functions,
    (SELECT count(*)::int4 FROM matching_routine) AS function_total,
    -- Last, so that it has every table that went while the rest was read.
    (SELECT coalesce(json_agg(ARRAY[nspname, relname]), '[]')
     FROM shown WHERE has_any_column_privilege(oid, 'SELECT') IS NULL) AS dropped
