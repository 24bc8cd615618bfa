-- Each sequence as JSON for `Sequence`.
sequence_model AS NOT MATERIALIZED (
    SELECT seqrelid AS oid, json_build_object(
        'name', (SELECT name FROM relation_name WHERE oid = seqrelid),
        'type', format_type(seqtypid, NULL),
        'start', seqstart::text, 'increment', seqincrement::text, 'min', seqmin::text, 'max', seqmax::text,
        'cache', seqcache::text, 'cycles', seqcycle,
        'is_unlogged', (SELECT relpersistence = 'u' FROM pg_class WHERE oid = seqrelid),
        -- Before 15, every sequence is logged.
        'persistence_differs', current_setting('server_version_num')::int4 >= 150000
                               AND (SELECT count(DISTINCT relpersistence) = 2 FROM pg_class WHERE oid IN (seqrelid, attrelid)),
        'owner', CASE WHEN attrelid IS NOT NULL THEN json_build_object(
            'table', (SELECT name FROM relation_name WHERE oid = attrelid),
            'column', quote_ident(attname),
            'identity', CASE deptype WHEN 'i' THEN nullif(attidentity, '') END) END,
        'comment', (SELECT comment FROM remark WHERE classoid = 'pg_class'::regclass AND objoid = seqrelid AND objsubid = 0)) AS model
    FROM pg_sequence
    LEFT JOIN LATERAL (SELECT attrelid, attname, attidentity, deptype
                       FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
                       WHERE classid = 'pg_class'::regclass AND objid = seqrelid
                         AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
                       LIMIT 1) owner ON true
),
