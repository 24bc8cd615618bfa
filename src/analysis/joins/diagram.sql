-- This follows the lookup of the names in $1, and ends the statement. $2 is a JSON array of schemas.
-- $3 is the most tables, $4 the most relations, and $5 the most columns of a table besides its keys.
-- As in keys/, a jsonb object serves as an index, and a column is one int8.
{listable($2)},
named AS MATERIALIZED (
    SELECT DISTINCT oid FROM subject
),
-- Every key, once. The stages in keys/ do nothing without two tables to join, but find every key whichever
-- those are, so they are given two that do not exist.
any_key AS MATERIALIZED (
    WITH RECURSIVE subject (argument, oid) AS MATERIALIZED (
        VALUES (0, 0::oid), (1, 0::oid)
        UNION ALL
        SELECT 2, oid FROM named
    ),
    {keys}
    once AS (
        SELECT DISTINCT ON (child, parent, child_columns, parent_columns)
               child, child_columns, parent, parent_columns, evidence IS NOT NULL AS is_inferred, is_same_row
        FROM join_key
        ORDER BY child, parent, child_columns, parent_columns, evidence IS NOT NULL
    )
    TABLE once
),
-- An index of the columns that refer to something. The value says whether that is only a guess.
referring AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(child::int8 << 16 | attnum, is_inferred ORDER BY is_inferred DESC), '{}') AS by_column
    FROM any_key, unnest(child_columns) AS attnum
    WHERE NOT is_same_row
),
-- An index of the columns that something refers to.
referred_to AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(parent::int8 << 16 | attnum, true), '{}') AS by_column
    FROM any_key, unnest(parent_columns) AS attnum
),
-- An index of how many keys each table has. If tables were named, only keys with those count.
degree AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(here, keys), '{}') AS by_table
    FROM (SELECT here, count(*) AS keys
          FROM any_key, LATERAL (VALUES (child, parent), (parent, child)) AS e(here, there)
          WHERE NOT EXISTS (TABLE named) OR there IN (TABLE named)
          GROUP BY here) each_table
),
-- The named tables and their neighbours or, with no names, all that can be listed.
eligible AS MATERIALIZED (
    SELECT oid, nspname, relname, relkind, oid IN (TABLE named) AS is_named
    FROM (SELECT oid, nspname, relname, relkind FROM listable
          WHERE CASE WHEN EXISTS (TABLE reading) THEN EXISTS (TABLE named) AND (TABLE degree) ? oid::text ELSE NOT of_extension END
          UNION
          SELECT oid, nspname, relname, (SELECT relkind FROM pg_class WHERE oid = c.oid) FROM candidate c WHERE oid IN (TABLE named)) found
),
-- Whatever is cut from the end is the least connected.
drawn AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY is_named DESC, ((TABLE degree) -> oid::text)::int4 DESC NULLS LAST,
                                          relkind IN ('v', 'm'), nspname, relname) - 1 AS place
    FROM eligible
    ORDER BY place
    LIMIT $3
),
-- An index of each drawn table's position in the reply.
places AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(oid, place), '{}') AS by_table FROM drawn
),
row_counts AS MATERIALIZED (
    SELECT jsonb_object_agg(root, total) AS by_table
    FROM (SELECT root, {rows_of_family}::int8 AS total FROM {families(SELECT oid FROM drawn)} family GROUP BY root) each_table
),
-- The keys that have a drawn table at one end or both. Only those with both can be drawn.
touching_key AS MATERIALIZED (
    SELECT *, is_within AND row_number() OVER (ORDER BY is_within DESC, greatest(child_place, parent_place), child_place,
                                                        child_columns, parent_place) <= $4 AS is_drawn
    FROM (SELECT *, child_place + parent_place IS NOT NULL AS is_within
          FROM (SELECT *, ((TABLE places) -> child::text)::int4 AS child_place, ((TABLE places) -> parent::text)::int4 AS parent_place
                FROM any_key) placed) k
    WHERE child_place IS NOT NULL OR parent_place IS NOT NULL
),
-- An index of how many of each table's keys are not drawn: those to its parents, and those from its children.
undrawn AS MATERIALIZED (
    SELECT jsonb_object_agg(here, ARRAY[parents, children]) AS by_table
    FROM (SELECT here, count(*) FILTER (WHERE is_child) AS parents, count(*) FILTER (WHERE NOT is_child) AS children
          FROM touching_key, LATERAL (VALUES (child, true), (parent, false)) AS e(here, is_child)
          WHERE NOT is_drawn
          GROUP BY here) each_table
)
SELECT
    (TABLE resolution) AS candidates,
    (SELECT coalesce(json_agg(json_build_object(
                'schema', nspname,
                'name', relname,
                'kind', relkind,
                'named', is_named,
                'estimated_rows', (TABLE row_counts) ->> d.oid::text,
                'columns', own.columns,
                'more_columns', own.more,
                'more_parents', coalesce((TABLE undrawn) -> d.oid::text -> 0, '0'),
                'more_children', coalesce((TABLE undrawn) -> d.oid::text -> 1, '0')
            ) ORDER BY place), '[]')
     FROM drawn d,
          LATERAL (SELECT coalesce(json_agg(item ORDER BY attnum) FILTER (WHERE is_key OR place <= $5), '[]') AS columns,
                          count(*) FILTER (WHERE NOT is_key AND place > $5) AS more
                   FROM (SELECT attnum, is_key, row_number() OVER (PARTITION BY is_key ORDER BY attnum) AS place,
                                json_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'is_key', is_key,
                                                  'is_primary', is_primary, 'is_unique', is_unique, 'is_inferred', is_inferred) AS item
                         FROM pg_attribute,
                              LATERAL (SELECT count(*) FILTER (WHERE indisprimary) > 0 AS is_primary,
                                              count(*) FILTER (WHERE NOT indisprimary AND indnkeyatts = 1) > 0 AS is_unique,
                                              ((TABLE referring) -> (d.oid::int8 << 16 | attnum)::text)::bool AS is_inferred
                                       FROM pg_index
                                       WHERE indrelid = d.oid AND indisunique AND indisvalid AND indpred IS NULL
                                         AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) i,
                              LATERAL (SELECT is_primary OR is_inferred IS NOT NULL
                                              OR (TABLE referred_to) ? (d.oid::int8 << 16 | attnum)::text AS is_key) k
                         WHERE attrelid = d.oid AND attnum > 0 AND NOT attisdropped
                           AND {can_read_column(d.oid, attnum)}) each_column) own) AS tables,
    (SELECT coalesce(json_agg(json_build_object(
                'child', child_place,
                'parent', parent_place,
                'on', pairs.names,
                'nullable', pairs.nullable AND NOT is_same_row,
                'one_to_one', is_same_row OR EXISTS (
                    SELECT FROM pg_index
                    WHERE indrelid = child AND indisunique AND indisvalid AND NOT indisexclusion AND indpred IS NULL
                      AND (indkey::int2[])[:indnkeyatts - 1] <@ child_columns),
                'is_to_primary_key', EXISTS (
                    SELECT FROM pg_index
                    WHERE indrelid = parent AND indisprimary AND indnkeyatts = cardinality(parent_columns)
                      AND (indkey::int2[])[:indnkeyatts - 1] <@ parent_columns),
                'inferred', is_inferred,
                'same_row', is_same_row
            ) ORDER BY child_place, child_columns, parent_place), '[]')
     FROM (SELECT * FROM touching_key WHERE is_drawn) k,
          LATERAL (SELECT json_agg(ARRAY[c.attname, p.attname] ORDER BY pair.position) AS names, bool_or(NOT c.attnotnull) AS nullable
                   FROM unnest(child_columns, parent_columns) WITH ORDINALITY AS pair(child, parent, position),
                        -- These fences keep the planner from hashing all the columns of both tables for each
                        -- key.
                        LATERAL (SELECT attname, attnotnull FROM pg_attribute WHERE attrelid = k.child AND attnum = pair.child OFFSET 0) c,
                        LATERAL (SELECT attname FROM pg_attribute WHERE attrelid = k.parent AND attnum = pair.parent OFFSET 0) p) pairs
     WHERE pairs.names IS NOT NULL) AS relations,
    (SELECT count(*)::int4 FROM eligible) AS table_total,
    EXISTS (SELECT FROM touching_key WHERE is_within AND NOT is_drawn) AS has_more_relations,
    (SELECT count(*)::int4 FROM relation WHERE NOT readable AND NOT of_extension AND NOT relispartition) AS unreadable,
    (SELECT count(*)::int4
     FROM drawn d,
          LATERAL (SELECT FROM pg_attribute
                   WHERE attrelid = d.oid AND attnum > 0 AND NOT attisdropped AND NOT has_table_privilege(d.oid, 'SELECT')
                     AND {can_read_column(d.oid, attnum)} IS NOT TRUE
                   OFFSET 0) hidden) AS unreadable_columns,
    EXISTS (SELECT FROM asked WHERE oid IS NULL) AS is_unknown_schema
