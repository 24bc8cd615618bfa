-- Follows foreign_keys.sql. $2 the output budget, $3 most characters of a text, $4 most rows of a list.
--
-- In SQL_ASCII, left() counts bytes, of which a character has up to four.
character_units AS (
    SELECT CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 4 ELSE 1 END
),
-- A text comes with one character over its limit, which shows that there is more.
text_limit AS (
    SELECT ($3::int4 + 1) * (TABLE character_units)
),
-- Postgres opens the table to print whatever could name one of its columns.
is_locked AS MATERIALIZED (
    SELECT (oid IN (TABLE locked)) IS NOT FALSE FROM subject
),
attribute AS MATERIALIZED (
    SELECT a.*, has_column_privilege(a.attrelid, a.attnum, 'SELECT') AS readable,
           left(col_description(a.attrelid, a.attnum), (TABLE text_limit)) AS comment, types.*
    FROM pg_attribute a,
         -- Down through domains and arrays, to the type that may be an enum.
         LATERAL (WITH RECURSIVE layer AS (
                      SELECT t.*, true AS is_outer FROM pg_type t WHERE oid = a.atttypid
                      UNION ALL
                      SELECT t.*, layer.is_outer AND layer.typtype = 'd'
                      FROM layer JOIN pg_type t ON t.oid = CASE layer.typtype WHEN 'd' THEN layer.typbasetype ELSE layer.typelem END)
                  SELECT min(oid) FILTER (WHERE typtype = 'e') AS enum,
                         bool_or(typnotnull AND is_outer) AS domain_not_null,
                         min(format_type(typbasetype, typtypmod)) FILTER (
                             WHERE is_outer AND typtype = 'd' AND (SELECT typtype FROM pg_type WHERE oid = layer.typbasetype) <> 'd'
                         ) AS base_type
                  FROM layer) types
    WHERE a.attrelid = (SELECT oid FROM subject) AND a.attnum > 0 AND NOT a.attisdropped
),
-- Comments that need over a third of the budget share it evenly, and so do enum labels, so that
-- neither crowds out columns.
allowance AS MATERIALIZED (
    SELECT least($3, CASE WHEN sum(length(comment)) > $2::int4 / 3 THEN greatest(80, $2 / 3 / count(comment)) END)::int4 AS comment_chars,
           least($3, CASE WHEN sum((SELECT sum(length(enumlabel) + 4) FROM pg_enum WHERE enumtypid = enum)) > $2 / 3
                          THEN greatest(200, $2 / 3 / count(enum)) END) AS label_chars
    FROM attribute
    WHERE readable
),
hidden AS MATERIALIZED (
    SELECT ARRAY(SELECT attnum FROM attribute WHERE NOT readable) AS attnums
),
uses_hidden AS MATERIALIZED (
    SELECT classid, objid FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjid = (SELECT oid FROM subject)
      AND refobjsubid IN (SELECT unnest(attnums) FROM hidden)
),
own_constraint AS MATERIALIZED (
    SELECT oid, conname, contype, conkey FROM pg_constraint
    WHERE conrelid = (SELECT oid FROM subject) AND NOT coalesce(conkey && (SELECT attnums FROM hidden), false)
),
-- The entries of every list but the columns. Only the first few of each are spelled out below.
entry AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY list ORDER BY name, oid) AS place, count(*) OVER (PARTITION BY list) AS total
    FROM (SELECT 'foreign_keys' AS list, oid, NULL::name AS name, child, parent, is_on_partition
          FROM foreign_key WHERE child = (SELECT oid FROM subject)
          UNION ALL
          SELECT 'referenced_by', oid, (SELECT relname FROM pg_class WHERE oid = child), child, parent, is_on_partition
          FROM foreign_key WHERE parent = (SELECT oid FROM subject)
          UNION ALL
          SELECT *, NULL, NULL, NULL
          FROM (SELECT CASE contype WHEN 'c' THEN 'checks' ELSE 'unique_constraints' END, oid, conname
                FROM own_constraint WHERE contype IN ('c', 'u')
                UNION ALL
                SELECT 'indexes', indexrelid, (SELECT relname FROM pg_class WHERE oid = indexrelid)
                FROM pg_index
                WHERE indrelid = (SELECT oid FROM subject) AND NOT indkey::int2[] && (SELECT attnums FROM hidden)
                  AND ('pg_class'::regclass::oid, indexrelid) NOT IN (TABLE uses_hidden)
                UNION ALL
                SELECT 'policies', oid, polname
                FROM pg_policy
                WHERE polrelid = (SELECT oid FROM subject) AND ('pg_policy'::regclass::oid, oid) NOT IN (TABLE uses_hidden)) other
         ) every_list
),
-- A definition is NULL if its object has just been dropped.
defined AS MATERIALIZED (
    SELECT e.*, left(CASE
        WHEN e.list IN ('foreign_keys', 'referenced_by') THEN ''
        WHEN e.list = 'unique_constraints' THEN pg_get_constraintdef(e.oid, true)
        WHEN (TABLE is_locked)
          OR EXISTS (SELECT FROM needs_locked
                     WHERE objid = e.oid
                       AND classid = CASE e.list WHEN 'indexes' THEN 'pg_class'::regclass WHEN 'checks' THEN 'pg_constraint'
                                                 ELSE 'pg_policy' END) THEN '[locked]'
        WHEN e.list = 'indexes' THEN pg_get_indexdef(e.oid, 0, true)
        WHEN e.list = 'checks' THEN pg_get_constraintdef(e.oid, true)
        ELSE (SELECT concat_ws(' ',
                  CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
                  'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                        WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  'TO ' || nullif(array_to_string(polroles::regrole[], ', '), '-'),
                  'USING (' || pg_get_expr(polqual, polrelid, true) || ')',
                  'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid, true) || ')')
              FROM pg_policy WHERE oid = e.oid)
        END, (TABLE text_limit)) AS definition
    FROM entry e
    WHERE e.place <= $4::int4
),
item AS (
    SELECT e.list, e.place, e.total - count(*) FILTER (WHERE e.definition IS NULL) OVER (PARTITION BY e.list) AS total,
           e.definition IS NULL AS is_dropped, CASE
        WHEN e.list = 'indexes' THEN (
            SELECT json_build_object('name', e.name, 'definition', e.definition,
                                     'unique', indisunique, 'primary', indisprimary, 'valid', indisvalid)
            FROM pg_index WHERE indexrelid = e.oid)
        WHEN e.list IN ('checks', 'unique_constraints', 'policies') THEN
            json_build_object('name', e.name, 'definition', e.definition)
        ELSE (
            SELECT json_build_object(
                       'name', conname,
                       'table', (SELECT json_build_object('schema', quote_ident(nspname), 'name', quote_ident(relname))
                                 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = e.child),
                       'columns', ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                                        WHERE attrelid = conrelid AND attnum = ANY (conkey) ORDER BY array_position(conkey, attnum)),
                       'referenced_table', (SELECT json_build_object('schema', quote_ident(nspname), 'name', quote_ident(relname))
                                            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = e.parent),
                       'referenced_columns', ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                                                   WHERE attrelid = confrelid AND attnum = ANY (confkey) ORDER BY array_position(confkey, attnum)),
                       'on_delete', CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL'
                                                     WHEN 'd' THEN 'SET DEFAULT' WHEN 'r' THEN 'RESTRICT' END,
                       'valid', convalidated,
                       'on_partitions_only', e.is_on_partition)
            FROM pg_constraint WHERE oid = e.oid)
        END AS item
    FROM defined e
),
view_text AS MATERIALIZED (
    SELECT CASE WHEN (TABLE is_locked)
                  OR EXISTS (SELECT FROM pg_rewrite r JOIN needs_locked n ON n.classid = r.tableoid AND n.objid = r.oid
                             WHERE r.ev_class = family.oid AND r.ev_type = '1') THEN '[locked]'
                ELSE pg_get_viewdef(oid, true) END
    FROM family
    WHERE relkind IN ('v', 'm')
),
view_line AS MATERIALIZED (
    SELECT place, left(line, (TABLE text_limit)) AS line, sum(least(length(line), $3) + 1) OVER (ORDER BY place) AS chars
    FROM unnest(string_to_array((TABLE view_text), E'\n')) WITH ORDINALITY AS l(line, place)
)
SELECT (TABLE resolution) AS candidates, (
    SELECT json_build_object(
        'oid', c.oid::int8,
        'kind', CASE c.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view'
                               WHEN 'p' THEN 'partitioned table' ELSE 'foreign table' END,
        'comment', left(obj_description(c.oid, 'pg_class'), (TABLE text_limit)),
        'estimated_rows', coalesce((SELECT sum(known_rows) FROM family WHERE relkind NOT IN ('p', 'v')),
                                   CASE WHEN c.relkind = 'p' THEN c.known_rows END)::int8::text,
        'partition_key', CASE WHEN c.relkind <> 'p' THEN NULL WHEN (TABLE is_locked) THEN '[locked]'
                              ELSE left(pg_get_partkeydef(c.oid), (TABLE text_limit)) END,
        'partitions', CASE WHEN c.relkind = 'p' THEN (SELECT count(*) FROM family WHERE relkind <> 'p') END,
        'partition_of', (SELECT left(inhparent::regclass || ' ' || pg_get_expr(c.relpartbound, 0), (TABLE text_limit)) FROM pg_inherits
                         WHERE c.relispartition AND inhrelid = c.oid AND has_any_column_privilege(inhparent, 'SELECT')),
        'row_level_security', c.relrowsecurity,
        'rows_are_filtered', row_security_active(c.oid),
        'hidden_columns', (SELECT cardinality(attnums) FROM hidden),
        'comment_chars', (SELECT comment_chars FROM allowance),
        'columns', (
            SELECT coalesce(json_agg(json_build_object(
                       'name', quote_ident(a.attname),
                       'position', a.attnum,
                       'type', format_type(a.atttypid, a.atttypmod),
                       'base_type', a.base_type,
                       'nullable', NOT (a.attnotnull OR a.domain_not_null),
                       'default', CASE WHEN a.attgenerated = '' THEN d.expression END,
                       'generated', CASE WHEN a.attgenerated <> '' THEN d.expression END,
                       'identity', CASE a.attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END,
                       'primary_key', a.attnum IN (SELECT unnest(conkey) FROM own_constraint WHERE contype = 'p'),
                       'comment', left(a.comment, (SELECT comment_chars + 1 FROM allowance) * (TABLE character_units)),
                       'enum_values', CASE WHEN a.enum IS NOT NULL THEN labels.first END,
                       'enum_total', CASE WHEN labels.total > cardinality(labels.first) THEN labels.total END
                   ) ORDER BY a.attnum), '[]')
            FROM attribute a,
                 -- A default names no column, so it prints without the table.
                 LATERAL (SELECT (SELECT CASE WHEN (a.attgenerated <> '' AND (TABLE is_locked))
                                                OR EXISTS (SELECT FROM needs_locked WHERE classid = d.tableoid AND objid = d.oid)
                                              THEN '[locked]'
                                              ELSE left(pg_get_expr(adbin, CASE a.attgenerated WHEN '' THEN 0 ELSE adrelid END, true),
                                                        (TABLE text_limit)) END
                                  FROM pg_attrdef d
                                  WHERE adrelid = a.attrelid AND adnum = a.attnum) AS expression) d,
                 LATERAL (SELECT count(*) AS total,
                                 coalesce(array_agg(enumlabel ORDER BY enumsortorder)
                                          FILTER (WHERE chars <= (SELECT label_chars FROM allowance)), '{}') AS first
                          FROM (SELECT *, sum(length(enumlabel) + 4) OVER (ORDER BY enumsortorder) AS chars
                                FROM pg_enum WHERE enumtypid = a.enum) each_label) labels
            -- So Postgres prints a type that has just been dropped, with the column.
            WHERE a.readable AND format_type(a.atttypid, NULL) <> '???'),
        'lists', (SELECT coalesce(json_object_agg(list, content), '{}')
                  FROM (SELECT list, json_build_object('total', total, 'items', json_agg(item ORDER BY place)) AS content
                        FROM item WHERE NOT is_dropped GROUP BY list, total) each_list),
        'definition', json_build_object('total', (SELECT count(*) FROM view_line),
                                        'items', ARRAY(SELECT line FROM view_line WHERE chars <= $2 ORDER BY place)))
    FROM counted c
    WHERE c.oid = (SELECT oid FROM subject)) AS description,
    -- Last, so that it sees a drop at any time before.
    (SELECT has_any_column_privilege(oid, 'SELECT') IS NULL FROM subject) AS is_dropped
