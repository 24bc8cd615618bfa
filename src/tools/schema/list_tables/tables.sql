-- $1 is a JSON array of schemas, and $2 the text to search for or NULL. $3 is the most tables, $4 the most
-- columns, and $5 the words of the search as JSON. If there are more tables than $6 or more of their columns
-- than $7, only a few are shown, and up to $8 are named.
WITH {visible_routine},
{listable($1)},
word AS MATERIALIZED (
    SELECT ARRAY(SELECT '%' || lower(form) || '%' FROM unnest(forms) form) AS anywhere,
           ARRAY(SELECT '%\_' || lower(form) || '%' FROM unnest(forms) form) AS after_underscore,
           strpos(forms[1], '.') > 0 AS has_schema
    FROM json_to_recordset($5) AS w(forms text[])
),
-- The names of columns and the comments are read table by table. One hit is enough to count a table, and only
-- the tables that are shown need all their hits.
label AS NOT MATERIALIZED (
    SELECT attrelid AS oid, attnum::int4 AS place, 'column ' || attname AS what, lower(attname COLLATE "default") AS text
    FROM pg_attribute
    WHERE attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT objoid, objsubid,
           coalesce('comment on ' || (SELECT attname FROM pg_attribute WHERE attrelid = objoid AND attnum = objsubid), 'comment'),
           lower(description COLLATE "default")
    FROM pg_description
    WHERE classoid = 'pg_class'::regclass
),
matching AS MATERIALIZED (
    SELECT l.*, score.*
    FROM listable l,
         LATERAL (SELECT count(*) FILTER (WHERE name LIKE ANY (anywhere)) AS in_name,
                         count(*) FILTER (WHERE '_' || name LIKE ANY (after_underscore)) AS at_word_start,
                         count(*) FILTER (WHERE name LIKE ANY (anywhere) OR (
                             SELECT true FROM label
                             WHERE oid = l.oid
                               AND CASE WHEN text LIKE ANY (anywhere) THEN place = 0 OR has_column_privilege(oid, place::int2, 'SELECT') END
                             LIMIT 1)) AS in_all
                  FROM word,
                       lower((CASE WHEN has_schema THEN nspname || '.' ELSE '' END || relname) COLLATE "default") AS name) score
    WHERE $2::text IS NULL OR in_all > 0
),
-- Tables that match by name go first, so that those that only refer to them cannot hide them. Of
-- names with the same words, the shortest has the least else in it.
ranked AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY lower(relname COLLATE "default") = lower($2) DESC, in_name DESC, in_all DESC, at_word_start DESC,
                                          CASE WHEN in_name > 0 THEN length(relname) END, nspname, relname) AS place
    FROM matching WHERE NOT of_extension
),
extent AS MATERIALIZED (
    SELECT CASE WHEN count(*) > $6::int8 THEN true
                WHEN $7::int8 IS NOT NULL THEN (SELECT sum((SELECT relnatts FROM pg_class WHERE oid = r.oid)) FROM ranked r) > $7::int8
           END IS TRUE AS is_large
    FROM ranked
),
-- An index of how many other tables have a foreign key to each table.
referring AS MATERIALIZED (
    SELECT jsonb_object_agg(confrelid, tables) AS by_table
    FROM (SELECT confrelid, count(DISTINCT conrelid) AS tables FROM pg_constraint
          WHERE contype = 'f' AND conparentid = 0 AND conrelid <> confrelid AND has_any_column_privilege(conrelid, 'SELECT')
            AND $2 IS NULL AND (TABLE extent)
          GROUP BY confrelid) each_table
),
-- An overview shows the tables with the most rows, and those that most others refer to.
notable AS MATERIALIZED (
    (SELECT root AS oid FROM {families(SELECT oid FROM ranked WHERE $2 IS NULL AND (TABLE extent))} c
     GROUP BY root HAVING {rows_of_family} > 0 ORDER BY {rows_of_family} DESC, root LIMIT 10)
    UNION
    (SELECT oid FROM ranked WHERE (TABLE referring) ? oid::text ORDER BY (TABLE referring) -> oid::text DESC, place LIMIT 10)
),
shown AS MATERIALIZED (
    SELECT m.*, CASE WHEN $2 IS NOT NULL THEN
               CASE WHEN in_name > 0 THEN ARRAY['name'] END
               || ARRAY(SELECT what FROM label h
                        WHERE h.oid = m.oid
                          AND CASE WHEN text LIKE ANY (ARRAY(SELECT unnest(anywhere) FROM word))
                                   THEN h.place = 0 OR has_column_privilege(h.oid, h.place::int2, 'SELECT') END
                        ORDER BY h.place, what) END AS matched
    FROM (SELECT * FROM ranked
          WHERE CASE WHEN NOT (TABLE extent) THEN true WHEN $2 IS NULL THEN oid IN (TABLE notable) ELSE place <= 5 END
          ORDER BY place LIMIT $3) m
),
-- A query on a table reads its partitions and its children, of which one can have several parents.
storage AS MATERIALIZED (
    SELECT root,
           count(*) FILTER (WHERE c.oid <> root AND c.relkind <> 'p') AS beneath,
           {rows_of_family} AS counted_rows,
           sum(CASE WHEN c.relkind IN ('r', 'm') THEN coalesce(guess.bytes, pg_total_relation_size(c.oid)) END) AS bytes,
           count(guess.bytes) > 0 AS is_estimate
    FROM {families(SELECT oid FROM shown)} c,
    -- The exact size opens the table, its TOAST table and the indexes of both. This is NULL if all are free.
    LATERAL (SELECT CASE WHEN c.relkind IN ('r', 'm') AND EXISTS (TABLE locked) THEN (
                 SELECT sum(coalesce(CASE WHEN part.oid NOT IN (TABLE locked) THEN pg_relation_size(part.oid) END,
                                     part.relpages * current_setting('block_size')::int8))
                 FROM pg_class part
                 WHERE part.oid = ANY (ARRAY[c.oid, c.reltoastrelid]
                                       || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = ANY (ARRAY[c.oid, c.reltoastrelid])))
                 HAVING bool_or(part.oid IN (TABLE locked)) IS NOT FALSE) END AS bytes) guess
    GROUP BY root
),
attribute AS MATERIALIZED (
    SELECT s.place, s.nspname, s.relname, a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attnotnull, a.attgenerated
    FROM shown s
    JOIN pg_attribute a ON a.attrelid = s.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE $4 > 0 AND ($2 IS NOT NULL OR NOT (TABLE extent)) AND {can_read_column(s.oid, a.attnum)}
    ORDER BY s.place, a.attnum
    LIMIT $4
),
-- Columns share few types, so each is looked into once. `sql_type` is spelled as in information_schema,
-- which has no rows for materialized views, and which looks under only one domain.
column_types AS MATERIALIZED (
    SELECT jsonb_object_agg(used.type, jsonb_build_object('is_not_null', layers.is_not_null, 'sql_type', (
               SELECT CASE WHEN cardinality(layers.domains) > 1 THEN 'USER-DEFINED'
                           WHEN typelem <> 0 AND typlen = -1 THEN 'ARRAY'
                           WHEN typnamespace = 'pg_catalog'::regnamespace THEN format_type(oid, NULL)
                           ELSE 'USER-DEFINED' END
               FROM pg_type WHERE oid = layers.base))) AS by_type
    FROM (SELECT DISTINCT atttypid AS type FROM attribute) used, LATERAL {type_layers(used.type)} layers
),
