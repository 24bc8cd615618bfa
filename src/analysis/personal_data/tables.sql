-- Every relation of the database, since a route can lead through any schema. $1 is the schema to search, or NULL.
-- Nothing here opens a relation, so it waits for no lock.
WITH attributes AS MATERIALIZED (
    SELECT attrelid AS oid, array_agg(CASE WHEN NOT attisdropped THEN attname::text END ORDER BY attnum) AS columns,
           string_agg(coalesce(t.typcategory::text, 'X'), '' ORDER BY attnum) AS categories,
           array_agg(attnum) FILTER (WHERE NOT attisdropped AND (has_schema_privilege(c.relnamespace, 'USAGE')
                                                                 AND {can_read_column(attrelid, attnum)}) IS NOT TRUE) AS unreadable
    FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_type t ON t.oid = atttypid
    WHERE attnum > 0 AND c.relkind IN ('r', 'v', 'm', 'p', 'f') AND c.oid >= 16384
    GROUP BY attrelid
),
-- A generated column is made from others of its table, and a foreign key repeats the values that it refers to.
copies AS MATERIALIZED (
    SELECT oid, json_agg(DISTINCT jsonb_build_array(source::int8, source_column, own_column)) AS copies
    FROM (SELECT adrelid, adrelid, used[1]::int2, adnum
          FROM pg_attrdef, regexp_matches(adbin::text, ':varattno (\d+)', 'g') used
          UNION ALL
          SELECT conrelid, confrelid, unnest(confkey), unnest(conkey) FROM pg_constraint WHERE contype = 'f' AND conparentid = 0
    ) copy(oid, source, source_column, own_column)
    GROUP BY oid
)
SELECT to_json(c.oid::int8) AS oid, relkind::text AS kind,
       json_build_object('schema', quote_ident(nspname), 'name', quote_ident(relname)) AS name,
       columns, categories, coalesce(unreadable, '{}') AS unreadable, coalesce(copies, '[]') AS copies,
       coalesce(parents, '[]') AS parents, relispartition AS is_partition, relispopulated AS is_populated,
       $1::text IS NULL OR {means_schema($1, nspname)} AS is_in_scope,
       {is_private(relname)} AS is_private,
       relkind = 'v' AND c.oid IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e') AS is_extension_view,
       {is_invoker_view(c)} AS is_invoker_view,
       relrowsecurity AS has_row_security, relrowsecurity AND row_security_active(c.oid) AS is_filtered,
       coalesce(octet_length(ev_action::text), 0) AS tree_bytes
FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace
JOIN attributes a ON a.oid = c.oid
LEFT JOIN copies ON copies.oid = c.oid
LEFT JOIN (SELECT inhrelid, json_agg(inhparent::int8) AS parents FROM pg_inherits GROUP BY 1) i ON inhrelid = c.oid
LEFT JOIN pg_rewrite w ON ev_class = c.oid AND ev_type = '1'
WHERE {is_user_schema(nspname)}
ORDER BY nspname, relname
