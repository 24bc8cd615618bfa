-- This follows search.sql and ends the statement. It describes each step of each path, as JSON for `Step`.

-- An index by id of the keys that any path takes.
used_keys AS MATERIALIZED (
    SELECT jsonb_object_agg(id, to_jsonb(k)) AS by_id FROM join_key k WHERE id = ANY (ARRAY(SELECT DISTINCT abs(unnest(keys)) FROM path))
),
-- One description for each key and direction, however many paths take it. A path has few steps, so each fence
-- here keeps the planner from reading a whole catalogue in place of a lookup by index.
step AS MATERIALIZED (
    SELECT key, json_build_object(
               'table', json_build_object('schema', quote_ident(n.nspname), 'name', quote_ident(c.relname)),
               -- Its name would give away a table that the view hides.
               'constraint', CASE WHEN pairs.is_through_view AND (TABLE restricted) ->> declared.conrelid::text = 'none' THEN ''
                                  ELSE coalesce(declared.conname, '') END,
               'table_key', k.table_key::text,
               'evidence', k.evidence,
               'direction', CASE WHEN k.is_same_row THEN 'level' WHEN key > 0 THEN 'up' ELSE 'down' END,
               'is_hub', (TABLE hubs) ? c.oid::text,
               'is_through_view', pairs.is_through_view,
               'on', pairs.conditions,
               'nullable', key > 0 AND pairs.nullable AND NOT k.is_same_row,
               'is_always_null', pairs.nullable AND EXISTS (
                   SELECT
                   FROM (SELECT (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname
                         FROM pg_class WHERE oid = k.child OFFSET 0) owner,
                        LATERAL (SELECT attname FROM pg_attribute WHERE attrelid = k.child AND attnum = ANY (k.child_columns) OFFSET 0) a,
                        LATERAL (SELECT FROM null_column n
                                 WHERE (schemaname, tablename, n.attname) = (owner.nspname, owner.relname, a.attname) OFFSET 0) found),
               'on_partitions_only', k.is_on_partition,
               'is_unique', EXISTS (
                   SELECT
                   FROM (VALUES (c.oid, side.joined_columns), (pairs.source, pairs.source_columns)) AS own(relation, columns)
                   JOIN pg_index i ON i.indrelid = own.relation
                   WHERE i.indisunique AND i.indisvalid AND NOT i.indisexclusion AND i.indpred IS NULL
                     AND (i.indkey::int2[])[:i.indnkeyatts - 1] <@ own.columns),
               'is_unique_in_sample', (c.oid, side.joined_columns[1]) IN (SELECT oid, attnum FROM sampled WHERE is_unique)
           ) AS step
    FROM (SELECT DISTINCT unnest(keys) AS key FROM path) taken
    CROSS JOIN jsonb_to_record((TABLE used_keys) -> abs(key)::text) AS k(
        child oid, child_columns int2[], parent oid, parent_columns int2[], constraint_oid oid, is_on_partition bool, evidence text,
        table_key int8, is_same_row bool)
    CROSS JOIN LATERAL (SELECT CASE WHEN key > 0 THEN k.parent ELSE k.child END AS joined,
                               CASE WHEN key > 0 THEN k.parent_columns ELSE k.child_columns END AS joined_columns) side
    CROSS JOIN LATERAL (SELECT oid, relname, relnamespace FROM pg_class WHERE oid = side.joined OFFSET 0) c
    CROSS JOIN LATERAL (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace OFFSET 0) n
    LEFT JOIN LATERAL (SELECT conname, conrelid, conpfeqop FROM pg_constraint WHERE oid = k.constraint_oid OFFSET 0) declared ON true
    CROSS JOIN LATERAL (
        SELECT min(origin.source) AS source, array_agg(origin.source_column) AS source_columns,
               (TABLE view_origins) ?| ARRAY[k.child::text, k.parent::text] AS is_through_view,
               bool_or(NOT child.attnotnull AND NOT EXISTS (
                   SELECT FROM view_column v
                   WHERE view = k.child AND v.attnum = pair.child AND keeps_rows
                     AND (SELECT attnotnull FROM pg_attribute WHERE attrelid = v.source AND attnum = v.source_column))) AS nullable,
               json_agg(json_build_object(
                   'joined', quote_ident(name.joined),
                   'previous', quote_ident(name.previous),
                   -- The period of a temporal key overlaps the other.
                   'overlaps', coalesce((SELECT oprname = '&&' FROM pg_operator WHERE oid = pair.operator), false),
                   -- Postgres will not choose between two collations, unless one is the default.
                   'collation', (SELECT ARRAY[(SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = collnamespace), quote_ident(collname)]
                                 FROM pg_collation
                                 WHERE oid = parent.attcollation AND collname <> 'default' AND oid <> child.attcollation)
               ) ORDER BY pair.position) AS conditions
        FROM unnest(k.child_columns, k.parent_columns, declared.conpfeqop) WITH ORDINALITY AS pair(child, parent, operator, position)
        CROSS JOIN LATERAL (SELECT attname, attnotnull, attcollation FROM pg_attribute WHERE attrelid = k.child AND attnum = pair.child OFFSET 0) child
        CROSS JOIN LATERAL (SELECT attname, attnotnull, attcollation FROM pg_attribute WHERE attrelid = k.parent AND attnum = pair.parent OFFSET 0) parent
        CROSS JOIN LATERAL (SELECT CASE WHEN key > 0 THEN parent.attname ELSE child.attname END AS joined,
                                   CASE WHEN key > 0 THEN child.attname ELSE parent.attname END AS previous) name
        LEFT JOIN view_column origin ON origin.view = side.joined AND origin.attnum = side.joined_columns[pair.position] AND origin.keeps_rows
    ) pairs
    WHERE pairs.conditions IS NOT NULL
)
SELECT (TABLE resolution) AS candidates,
       (TABLE shortest) AS distance,
       (SELECT coalesce(json_object_agg(key, step), '{}') FROM step) AS steps,
       (SELECT coalesce(json_agg(keys::text[] ORDER BY place), '[]') FROM path) AS paths
