-- The model of each wanted object, and what a migration needs to know of its contents.
answer AS (
    SELECT ARRAY['pg_class'::regclass::oid, m.oid] AS id, json_build_object('relation', model) AS model, json_build_object(
        'may_have_rows', EXISTS (SELECT FROM {families(SELECT m.oid)} c, LATERAL {size_now(c)} size WHERE size.pages > 0 OR c.relkind = 'f'),
        'has_key', cardinality({row_key(m.oid)}) > 0,
        'is_published', CASE WHEN EXISTS (SELECT FROM pg_publication) THEN EXISTS (
            SELECT FROM pg_publication_rel WHERE prrelid = m.oid
            UNION ALL SELECT FROM pg_publication WHERE puballtables
            UNION ALL SELECT FROM pg_depend WHERE classid = to_regclass('pg_publication_namespace') AND refclassid = 'pg_namespace'::regclass
                                              AND refobjid = (SELECT relnamespace FROM pg_class WHERE oid = m.oid)) ELSE false END) AS contents
    FROM relation_model m
    UNION ALL SELECT ARRAY['pg_proc'::regclass::oid, oid], json_build_object('routine', model), '{}' FROM routine_model
    UNION ALL SELECT ARRAY['pg_type'::regclass::oid, oid], json_build_object('type', model), '{}' FROM type_model
    UNION ALL
    SELECT ARRAY[classid, oid], json_build_object('sequence', s.model), json_build_object(
        'last_value', CASE WHEN oid NOT IN (TABLE locked) AND has_sequence_privilege(oid, 'SELECT, USAGE') AND NOT pg_is_in_recovery()
                           THEN pg_sequence_last_value(oid)::text END)
    -- The fence keeps the planner from joining to all the sequences in place of a lookup.
    FROM wanted w, LATERAL (SELECT model FROM sequence_model WHERE oid = w.oid OFFSET 0) s
    WHERE classid = 'pg_class'::regclass
)
TABLE answer
