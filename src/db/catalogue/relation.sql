-- Each wanted table or view as JSON for `Relation`.
relation_model AS MATERIALIZED (
    SELECT c.oid, json_build_object(
        'oid', c.oid::int8,
        'name', (SELECT name FROM relation_name WHERE oid = c.oid),
        'kind', c.relkind,
        'comment', (SELECT comment FROM remark WHERE classoid = 'pg_class'::regclass AND objoid = c.oid AND objsubid = 0),
        'is_unlogged', c.relpersistence = 'u',
        'is_populated', c.relispopulated,
        'of_type', format_type(nullif(c.reloftype, 0), NULL),
        'access_method', (SELECT quote_ident(amname) FROM pg_am WHERE oid = c.relam),
        'tablespace', (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
        'options', c.reloptions || ARRAY(SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid),
        'server', (SELECT quote_ident(srvname) FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid),
        'foreign_options', coalesce((SELECT options FROM foreign_options WHERE relation = c.oid AND attnum = 0), '[]'),
        'parents', ARRAY(SELECT (SELECT name FROM relation_name WHERE oid = inhparent) FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
        'partition_bound', left(pg_get_expr(c.relpartbound, 0), most),
        'partition_key', {partition_key(c)},
        'query', {view_query(c)},
        'has_row_security', c.relrowsecurity,
        'forces_row_security', c.relforcerowsecurity,
        'replica_identity', c.relreplident,
        'columns', own.columns,
        'enums', ARRAY(SELECT json_build_object('oid', enum::int8,
                                                'labels', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = enum ORDER BY enumsortorder))
                       FROM unnest(own.enums) AS enum),
        'sequences', ARRAY(
            -- The fence keeps the planner from joining to all the sequences in place of a lookup.
            SELECT s.model FROM pg_depend, LATERAL (SELECT model FROM sequence_model WHERE oid = objid OFFSET 0) s
            WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND refobjsubid > 0
              AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
            ORDER BY refobjsubid, objid),
        'parts', (SELECT coalesce(json_object_agg(list, items), '{}')
                  FROM (SELECT list, json_agg(json_build_object('oid', oid::int8, 'name', quote_ident(name), 'definition', definition,
                                                                'uses', uses, 'comment', comment, 'details', details)
                                              ORDER BY name, oid) AS items
                        -- The fence keeps the planner from printing each definition a second time for the
                        -- filter.
                        FROM (SELECT * FROM part_model WHERE relation = c.oid OFFSET 0) each_part
                        WHERE definition IS NOT NULL
                        GROUP BY list) each_list)) AS model
    FROM (SELECT DISTINCT oid FROM wanted WHERE classid = 'pg_class'::regclass) w,
         printing,
         -- The fence keeps the planner from working out `is_locked` again for each use.
         LATERAL (SELECT *, (oid IN (TABLE locked)) IS NOT FALSE AS is_locked
                  FROM pg_class WHERE oid = w.oid AND relkind IN ('r', 'p', 'v', 'm', 'f') OFFSET 0) c,
         LATERAL (SELECT coalesce(json_agg(model ORDER BY attnum), '[]') AS columns,
                         array_agg(DISTINCT enum) FILTER (WHERE enum IS NOT NULL) AS enums
                  FROM column_model WHERE relation = c.oid) own
),
