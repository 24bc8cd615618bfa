-- Follows counted.sql.
-- $1 schemas (a JSON array; empty for all), $2 search text or NULL, $3 most tables, $4 most columns.
asked AS (
    -- A name in the wrong case counts, unless a schema has exactly that name.
    SELECT given, n.oid
    FROM json_array_elements_text($1) AS given
    LEFT JOIN pg_namespace n
           ON given IN (n.nspname, '"' || replace(n.nspname, '"', '""') || '"')
           OR (lower(n.nspname COLLATE "default") = lower(btrim(given))
               AND NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = given))
),
extension_member AS (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
),
relation AS MATERIALIZED (
    SELECT c.oid, n.nspname, c.relname, c.relkind, c.relispartition,
           has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') AS readable,
           $1::text = '[]' AND (c.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_class'::regclass)
                             OR n.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_namespace'::regclass)) AS of_extension
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f')
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND ($1::text = '[]' OR n.oid IN (SELECT oid FROM asked))
),
-- A partition stands for itself only if the parent is not listed.
listable AS MATERIALIZED (
    SELECT r.*
    FROM relation r
    LEFT JOIN pg_inherits i ON r.relispartition AND i.inhrelid = r.oid
    WHERE r.readable
      AND (i.inhparent IS NULL OR r.of_extension OR i.inhparent NOT IN (SELECT oid FROM relation WHERE readable AND relkind = 'p'))
),
-- Read table by table: one hit is enough to count a table, and only those shown need them all.
hit AS NOT MATERIALIZED (
    SELECT attrelid AS oid, attnum::int4 AS place, 'column ' || attname AS what
    FROM pg_attribute
    WHERE attnum > 0 AND NOT attisdropped AND strpos(lower(attname COLLATE "default"), lower($2::text)) > 0
    UNION ALL
    SELECT objoid, objsubid,
           coalesce('comment on ' || (SELECT attname FROM pg_attribute WHERE attrelid = objoid AND attnum = objsubid), 'comment')
    FROM pg_description
    WHERE classoid = 'pg_class'::regclass AND strpos(lower(description COLLATE "default"), lower($2)) > 0
),
readable_hit AS NOT MATERIALIZED (
    SELECT * FROM hit WHERE place = 0 OR has_column_privilege(oid, place::int2, 'SELECT')
),
matching AS MATERIALIZED (
    SELECT l.*, by_name
    FROM listable l,
         LATERAL (SELECT strpos(lower((CASE WHEN strpos($2, '.') > 0 THEN nspname || '.' ELSE '' END || relname) COLLATE "default"),
                                lower($2)) > 0 AS by_name) n
    WHERE $2 IS NULL OR by_name OR (SELECT true FROM readable_hit WHERE oid = l.oid LIMIT 1)
),
-- Tables that match by name go first, so that those that only refer to them cannot hide them.
shown AS MATERIALIZED (
    SELECT m.*, row_number() OVER (ORDER BY by_name DESC, nspname, relname) AS place,
           CASE WHEN $2 IS NOT NULL
                THEN CASE WHEN by_name THEN ARRAY['name'] END
                     || ARRAY(SELECT what FROM readable_hit h WHERE h.oid = m.oid ORDER BY h.place, what) END AS matched
    FROM (SELECT * FROM matching WHERE NOT of_extension ORDER BY by_name DESC, nspname, relname LIMIT $3) m
),
storage AS MATERIALIZED (
    WITH RECURSIVE tree AS (
        SELECT oid AS root, oid, relkind FROM shown
        UNION ALL
        SELECT tree.root, c.oid, c.relkind
        FROM tree
        JOIN pg_inherits i ON i.inhparent = tree.oid
        JOIN pg_class c ON c.oid = i.inhrelid
        WHERE tree.relkind = 'p'
    )
    SELECT root,
           count(*) FILTER (WHERE c.oid <> root AND c.relkind <> 'p') AS partitions,
           sum(c.known_rows) FILTER (WHERE c.relkind NOT IN ('p', 'v')) AS leaf_rows,
           max(c.known_rows) FILTER (WHERE c.oid = root AND c.relkind = 'p') AS parent_rows,
           sum(CASE WHEN c.relkind IN ('r', 'm') THEN coalesce(guess.bytes, pg_total_relation_size(c.oid)) END) AS bytes,
           count(guess.bytes) > 0 AS is_estimate
    FROM tree
    JOIN counted c USING (oid),
    -- The exact size opens the table, its TOAST table and the indexes of both. This is NULL if all are free.
    LATERAL (SELECT CASE WHEN c.relkind IN ('r', 'm') AND EXISTS (TABLE locked) THEN (
                 SELECT sum(coalesce(CASE WHEN part.oid NOT IN (TABLE locked) THEN pg_relation_size(part.oid) END,
                                     part.relpages * current_setting('block_size')::int8))
                 FROM pg_class part
                 WHERE part.oid = ANY (ARRAY[c.oid, c.reltoastrelid]
                                       || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = ANY (ARRAY[c.oid, c.reltoastrelid])))
                 HAVING bool_or(part.oid IN (TABLE locked)) IS NOT FALSE) END AS bytes
             OFFSET 0) guess
    GROUP BY root
),
attribute AS MATERIALIZED (
    SELECT s.place, s.nspname, s.relname, a.attrelid, a.attnum, a.attname, a.atttypid, a.attnotnull, a.attgenerated
    FROM shown s
    JOIN pg_attribute a ON a.attrelid = s.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE $4 > 0 AND has_column_privilege(s.oid, a.attnum, 'SELECT')
    ORDER BY s.place, a.attnum
    LIMIT $4
)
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
                'partitions', CASE WHEN s.relkind = 'p' THEN t.partitions END,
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
                'nullable', NOT (a.attnotnull OR t.typnotnull),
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
    -- Last, so that it has every table that went while the rest was read.
    (SELECT coalesce(json_agg(ARRAY[nspname, relname]), '[]')
     FROM shown WHERE has_any_column_privilege(oid, 'SELECT') IS NULL) AS dropped
