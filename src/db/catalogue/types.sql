-- Each wanted type as JSON for `Type`.
type_model AS MATERIALIZED (
    SELECT t.oid, json_build_object(
        'name', json_build_object('schema', (SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = typnamespace),
                                  'name', quote_ident(typname)),
        'comment', (SELECT comment FROM remark WHERE classoid = t.tableoid AND objoid = t.oid),
        'shape', CASE typtype
            WHEN 'e' THEN json_build_object('enum', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder))
            WHEN 'c' THEN json_build_object('composite', ARRAY(
                SELECT json_build_object(
                    'name', quote_ident(attname),
                    'type', format_type(atttypid, atttypmod),
                    'collation', (SELECT name FROM collation_name
                                  WHERE oid = attcollation AND oid <> (SELECT typcollation FROM pg_type WHERE oid = atttypid)),
                    'comment', (SELECT comment FROM remark WHERE classoid = 'pg_class'::regclass AND objoid = attrelid AND objsubid = attnum))
                FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum))
            WHEN 'd' THEN json_build_object('domain', json_build_object(
                'base_type', format_type(typbasetype, typtypmod),
                'collation', (SELECT name FROM collation_name
                              WHERE oid = t.typcollation AND oid <> (SELECT typcollation FROM pg_type WHERE oid = t.typbasetype)),
                'default', CASE WHEN typdefaultbin IS NULL THEN NULL
                                WHEN EXISTS (SELECT FROM needs_locked WHERE classid = t.tableoid AND objid = t.oid) THEN '[locked]'
                                ELSE pg_get_expr(typdefaultbin, 0, is_pretty) END,
                -- From 17 on, NOT NULL is among the constraints.
                'is_not_null', typnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE contypid = t.oid AND contype = 'n'),
                'constraints', ARRAY(
                    SELECT json_build_object(
                        'name', quote_ident(conname),
                        'definition', CASE WHEN contype = 'n' THEN 'NOT NULL'
                                           WHEN EXISTS (SELECT FROM needs_locked WHERE classid = k.tableoid AND objid = k.oid) THEN '[locked]'
                                           ELSE pg_get_constraintdef(k.oid, is_pretty) END,
                        'is_valid', convalidated,
                        'comment', (SELECT comment FROM remark WHERE classoid = k.tableoid AND objoid = k.oid))
                    FROM pg_constraint k WHERE contypid = t.oid ORDER BY conname)))
            ELSE json_build_object('range', (SELECT (
                SELECT json_build_object(
                    'subtype', format_type(rngsubtype, NULL),
                    'operator_class', (SELECT opcnamespace::regnamespace || '.' || quote_ident(opcname) FROM pg_opclass
                                       WHERE oid = rngsubopc AND NOT opcdefault),
                    'collation', (SELECT name FROM collation_name
                                  WHERE oid = rngcollation AND oid <> (SELECT typcollation FROM pg_type WHERE oid = rngsubtype)),
                    'canonical', nullif(rngcanonical::oid, 0)::regproc,
                    'difference', nullif(rngsubdiff::oid, 0)::regproc,
                    'multirange', format_type(nullif(rngmultitypid, 0), NULL))
                FROM pg_range WHERE rngtypid = t.oid) FROM older))
            END) AS model
    -- The fence keeps the planner from reading all of pg_type.
    FROM wanted w, printing, LATERAL (SELECT tableoid, * FROM pg_type WHERE oid = w.oid AND typtype IN ('e', 'c', 'd', 'r') OFFSET 0) t
    WHERE w.classid = 'pg_type'::regclass
),
