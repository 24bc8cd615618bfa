-- This follows find.sql and the catalogue's models, and ends the statement.
answer AS MATERIALIZED (
    SELECT (SELECT coalesce(json_agg(json_build_object(sort, CASE sort
                WHEN 'routine' THEN (SELECT model FROM routine_model WHERE oid = c.oid)
                WHEN 'type' THEN (SELECT model FROM type_model WHERE oid = c.oid)
                WHEN 'sequence' THEN (SELECT model FROM sequence_model WHERE oid = c.oid)
                ELSE json_build_object(
                    'oid', oid::int8, 'relation', relation::int8,
                    'partition_total', coalesce((SELECT total FROM family WHERE root = c.oid), 0),
                    'partitions', coalesce((SELECT members FROM family WHERE root = c.oid), '{}')) END) ORDER BY turn), '[]')
            FROM chosen c) AS objects,
           coalesce(json_agg(model) FILTER (WHERE oid IN (SELECT relation FROM chosen)), '[]') AS own_relations,
           coalesce(json_agg(model), '[]') AS relations
    FROM relation_model
)
-- What is too large stays in the database. Partitions give way first.
SELECT CASE WHEN own_bytes <= $6::int4 THEN objects ELSE '[]' END AS objects,
       CASE WHEN all_bytes <= $6::int4 THEN relations WHEN own_bytes <= $6::int4 THEN own_relations ELSE '[]' END AS relations,
       own_bytes::float8 AS bytes,
       (SELECT count(*)::int4 FROM ranked WHERE is_best) AS total,
       ARRAY(SELECT DISTINCT format('%I.%I', schema, name) FROM ranked
             WHERE NOT is_best AND NOT is_system AND sort <> 'trigger' AND (schema, name) NOT IN (SELECT schema, name FROM chosen)
             ORDER BY 1 LIMIT 5) AS others,
       EXISTS (SELECT FROM wanted WHERE classid = 'pg_class'::regclass AND {was_dropped(oid)}) AS is_dropped
-- The fence keeps the planner from measuring the models again for each use.
FROM answer, LATERAL (SELECT octet_length(objects::text)::int8 + octet_length(own_relations::text) AS own_bytes,
                             octet_length(objects::text)::int8 + octet_length(relations::text) AS all_bytes OFFSET 0) size
