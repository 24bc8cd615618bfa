-- This follows objects.sql, and picks the objects that a name means. $1 is JSON with the readings of the name
-- (argument 0) and of a trigger's table (argument 1). $2 is a routine's argument types, or NULL. The rest are
-- limits: $3 on overloads, $4 on objects of any other kind, $5 on partitions, and $6 on the bytes of models.
reading AS MATERIALIZED (
    SELECT *, lower(name COLLATE "default") AS lower_name, lower(schema COLLATE "default") AS lower_schema
    FROM json_to_recordset($1) AS r(argument int4, rank int4, schema name, name name, schema_pattern text, name_pattern text)
),
-- These have the name in upper or lower case. It takes one pass over the names, after which little is left to
-- test for rights.
namesake AS MATERIALIZED (
    SELECT * FROM visible_object
    WHERE lower(name COLLATE "default") = ANY (ARRAY(SELECT lower_name FROM reading WHERE argument = 0))
       OR name ~ ANY (ARRAY(SELECT name_pattern FROM reading WHERE argument = 0 AND name_pattern IS NOT NULL))
),
match AS MATERIALIZED (
    SELECT DISTINCT ON (o.classid, o.oid) o.*, t.relname AS table_name, path.place,
           o.schema IN ('pg_catalog', 'information_schema', 'pg_toast') AS is_system,
           CASE WHEN o.name = r.name AND coalesce(r.schema IN (o.schema, t.relname), path.place IS NOT NULL) THEN r.rank END AS rank
    FROM namesake o
    JOIN reading r ON r.argument = 0 AND coalesce(o.name ~ r.name_pattern, lower(o.name COLLATE "default") = r.lower_name)
    LEFT JOIN search_path path ON path.oid = o.namespace
    -- The fence keeps the planner from reading all of pg_class.
    LEFT JOIN LATERAL (SELECT relname FROM pg_class WHERE oid = o.relation AND o.sort = 'trigger' OFFSET 0) t ON true
    WHERE coalesce(o.schema ~ r.schema_pattern, lower(o.schema COLLATE "default") = r.lower_schema
                                                OR lower(coalesce(t.relname, o.schema) COLLATE "default") = r.lower_schema, true)
      AND (NOT EXISTS (SELECT FROM reading WHERE argument = 1)
           OR EXISTS (SELECT FROM reading x
                      WHERE x.argument = 1 AND coalesce(t.relname ~ x.name_pattern, lower(t.relname COLLATE "default") = x.lower_name)
                        AND coalesce(o.schema ~ x.schema_pattern, lower(o.schema COLLATE "default") = x.lower_schema, true)))
    ORDER BY o.classid, o.oid, rank
),
-- The database's own objects come before built-in ones, and what a query would find before the rest.
-- Of two tables or types on the search path, the first hides the second.
ranked AS MATERIALIZED (
    SELECT m.*, p.argument_types,
           rank() OVER (ORDER BY is_system, rank, is_copy AND sort = 'trigger',
                                 $2::text IS NOT NULL AND sort <> 'routine',
                                 (lower(translate(p.argument_types, ' "', '')) = lower(translate($2, ' "', ''))) IS NOT TRUE,
                                 sort NOT IN ('routine', 'trigger') AND rank IS NOT NULL
                                 AND EXISTS (SELECT FROM match e WHERE e.classid = m.classid AND e.rank = m.rank AND e.place < m.place
                                                                   AND NOT e.is_system)) = 1 AS is_best
    FROM match m, LATERAL (SELECT (SELECT oidvectortypes(proargtypes) FROM pg_proc WHERE oid = m.oid AND m.sort = 'routine') AS argument_types) p
),
chosen AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY sort <> 'relation', sort = 'trigger', place, schema, table_name, argument_types COLLATE "C") AS turn
    FROM (SELECT *, row_number() OVER (PARTITION BY sort ORDER BY place, schema, table_name, argument_types COLLATE "C") AS number
          FROM ranked WHERE is_best) numbered
    WHERE number <= CASE sort WHEN 'routine' THEN $3::int4 ELSE $4::int4 END
),
-- The partitions of each chosen table or index, at any depth. The fence keeps the planner from testing every
-- row of pg_inherits at each step.
partition AS MATERIALIZED (
    SELECT oid AS root, oid, 0 AS depth FROM chosen WHERE sort IN ('relation', 'index')
    UNION ALL
    SELECT root, inhrelid, depth + 1
    FROM partition, LATERAL (SELECT inhrelid FROM pg_inherits
                             WHERE inhparent = partition.oid AND (SELECT relispartition FROM pg_class WHERE oid = inhrelid) OFFSET 0) below
),
family AS MATERIALIZED (
    SELECT root, count(*) AS total,
           CASE WHEN count(*) <= $5::int4 THEN array_agg(oid::int8 ORDER BY depth, oid::regclass::text COLLATE "C") END AS members
    FROM partition WHERE depth > 0 GROUP BY root
),
wanted AS MATERIALIZED (
    SELECT classid, oid FROM chosen WHERE sort IN ('routine', 'type')
    UNION ALL
    SELECT 'pg_class'::regclass, relation FROM chosen WHERE sort IN ('relation', 'index', 'trigger')
    UNION ALL
    SELECT 'pg_class'::regclass, coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = member::oid), member::oid)
    FROM family, unnest(members) AS member
),
