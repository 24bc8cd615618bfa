-- What the review needs beside the catalogue's model, none of which waits for a lock. Follows scope.sql.
near AS MATERIALIZED (
    SELECT c.*, c.oid IN (SELECT oid FROM wanted) AS is_wanted
    FROM related r, LATERAL (SELECT * FROM counted WHERE oid = r.oid AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') OFFSET 0) c
    LIMIT {most_relations}
),
own_trigger AS MATERIALIZED (
    SELECT t.* FROM near, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = near.oid AND (NOT tgisinternal OR tgconstraint = 0) OFFSET 0) t
),
-- A type, or the one that it is an array of.
element AS NOT MATERIALIZED (
    SELECT t.oid, json_build_object('id', coalesce(e.oid, t.oid)::int8, 'is_array', e.oid IS NOT NULL) AS type
    FROM pg_type t LEFT JOIN LATERAL (SELECT oid FROM pg_type WHERE oid = t.typelem AND typarray = t.oid OFFSET 0) e ON true
),
used_type AS (
    SELECT oid FROM named_type
    UNION SELECT oid FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'c' AND typname !~ '^_'
    UNION SELECT atttypid FROM wanted, LATERAL (SELECT atttypid FROM pg_attribute WHERE attrelid = wanted.oid AND attnum > 0 OFFSET 0) a
    UNION
    SELECT (SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type WHERE oid = used_type.oid) FROM used_type
),
routine AS MATERIALIZED (
    SELECT p.*, sum(length(body)) OVER (ORDER BY oid) > {most_body_chars} AS is_left_out
    FROM (SELECT oid FROM named_routine UNION TABLE suspect UNION SELECT tgfoid FROM own_trigger) chosen (id),
         LATERAL (SELECT *, CASE WHEN pronamespace <> 'pg_catalog'::regnamespace AND language NOT IN ('c', 'internal') THEN prosrc END AS body
                  FROM pg_proc, LATERAL (SELECT lanname AS language FROM pg_language WHERE oid = prolang) l WHERE oid = id OFFSET 0) p
)
SELECT
    current_setting('server_version_num')::int4 / 10000 AS version,
    current_setting('TimeZone') AS time_zone,
    current_setting('default_table_access_method') AS access_method,
    (SELECT spcname::text FROM pg_tablespace WHERE oid = (SELECT dattablespace FROM pg_database WHERE datname = current_database())) AS tablespace,
    current_user::text AS login,
    (SELECT json_agg(nspname ORDER BY place) FROM search_path JOIN pg_namespace USING (oid)) AS search_path,
    (SELECT json_object_agg(nspname, oid::int8) FROM pg_namespace) AS schemas,
    (SELECT coalesce(json_object_agg(extname, oid::int8), '{}') FROM pg_extension) AS extensions,
    (SELECT coalesce(json_agg(evtname ORDER BY evtname), '[]') FROM pg_event_trigger WHERE evtenabled <> 'D') AS event_triggers,
    (SELECT json_agg(DISTINCT proname) FROM pg_proc WHERE provolatile = 'v') AS volatile_names,
    (SELECT json_agg(json_build_array(castsource::int8, casttarget::int8, castmethod = 'b', castcontext <> 'e')) FROM pg_cast) AS casts,
    (SELECT coalesce(json_agg(model), '[]') FROM relation_model) AS models,
    (SELECT coalesce(json_agg(json_build_object(
        'id', c.oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname, 'kind', relkind,
        'owner', pg_get_userbyid(relowner), 'rows', known_rows::int8, 'pages', relpages,
        'bytes', coalesce(
            CASE WHEN relkind NOT IN ('r', 'm') THEN 0
                 WHEN c.oid NOT IN (TABLE locked) AND reltoastrelid NOT IN (TABLE locked)
                  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid IN (c.oid, reltoastrelid) AND indexrelid IN (TABLE locked))
                 THEN pg_total_relation_size(c.oid) END,
            (SELECT sum(relpages)::int8 * current_setting('block_size')::int4 FROM pg_class
             WHERE oid = ANY (ARRAY[c.oid, c.reltoastrelid] || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid))), 0),
        'parents', ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
        'bound', pg_get_expr(relpartbound, 0),
        'partition_key', coalesce((SELECT partattrs::int2[] FROM pg_partitioned_table WHERE partrelid = c.oid), '{}'),
        'reads', ARRAY(SELECT DISTINCT oid::int8 FROM read_by WHERE reader = c.oid),
        'column_types', (SELECT coalesce(json_object_agg(attnum, (SELECT type FROM element WHERE oid = atttypid)), '{}')
                         FROM pg_attribute WHERE is_wanted AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        'indexes', (SELECT coalesce(json_object_agg(indexrelid, json_build_object(
                        'keys', (indkey::int2[])[0:indnkeyatts - 1], 'has_expressions', indexprs IS NOT NULL, 'is_partial', indpred IS NOT NULL,
                        'method', (SELECT amname FROM pg_am WHERE oid = (SELECT relam FROM pg_class WHERE oid = indexrelid)))), '{}')
                    FROM pg_index WHERE is_wanted AND indrelid = c.oid),
        -- From the stored tree, which can be read while the table is locked.
        'checks', (SELECT coalesce(json_object_agg(oid, json_build_object(
                       'is_inheritable', NOT connoinherit,
                       'is_not_null_test', conbin::text ~ '^\{NULLTEST :arg \{VAR [^{}]*\} :nulltesttype 1 :argisrow false')), '{}')
                   FROM pg_constraint WHERE is_wanted AND conrelid = c.oid AND contype = 'c'))), '[]')
     FROM near c) AS relations,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'name', conname, 'table', conrelid::int8, 'columns', conkey, 'is_valid', convalidated,
        'reference', json_build_object(
            'table', confrelid::int8, 'columns', confkey,
            'on_delete', confdeltype, 'on_update', confupdtype,
            'is_indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY (conkey) AND indisvalid)))), '[]')
     FROM foreign_key) AS foreign_keys,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'name', tgname, 'table', tgrelid::int8, 'routine', tgfoid::int8, 'events', tgtype,
        'is_enabled', tgenabled IN ('O', 'A'), 'arguments', encode(tgargs, 'escape'))), '[]')
     FROM own_trigger) AS triggers,
    (SELECT json_agg(json_build_object(
        'id', t.oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = typnamespace), 'name', typname,
        'is_string', typcategory = 'S', 'base', (SELECT type FROM element WHERE oid = typbasetype),
        'base_text', format_type(nullif(typbasetype, 0), typtypmod), 'is_not_null', typnotnull, 'default', typdefault,
        'relation', nullif(typrelid, 0)::int8,
        'checks', ARRAY(SELECT conname FROM pg_constraint WHERE contypid = t.oid AND contype = 'c')))
     FROM used_type u, LATERAL (SELECT * FROM pg_type WHERE oid = u.oid OFFSET 0) t) AS types,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = pronamespace), 'name', proname,
        'signature', oid::regprocedure::text,
        'arguments', ARRAY(SELECT (SELECT type FROM element WHERE oid = argument) FROM unnest(proargtypes::oid[]) AS argument),
        'defaults', pronargdefaults, 'is_variadic', provariadic <> 0, 'is_volatile', provolatile = 'v',
        'may_inline', language = 'sql' AND NOT prosecdef AND proconfig IS NULL AND NOT proretset,
        'body', CASE WHEN NOT is_left_out THEN body END)), '[]')
     FROM routine) AS routines,
    (SELECT coalesce(json_agg(json_build_object(
        'key', json_build_array(classid::regclass, objid::int8, 0), 'kind', kind, 'name', coalesce(name, ''), 'table', relation::int8)), '[]')
     FROM object) AS objects,
    (SELECT coalesce(json_agg(json_build_array(json_build_array(refclassid::regclass, refobjid::int8, refobjsubid),
                                               json_build_array(e.classid::regclass, e.objid::int8, objsubid), deptype <> 'n')), '[]')
     FROM (TABLE reached LIMIT {most_objects}) r,
          LATERAL (SELECT DISTINCT * FROM edge WHERE refclassid = r.classid AND refobjid = r.objid) e) AS edges,
    (SELECT count(*) >= {most_objects} FROM (TABLE reached LIMIT {most_objects}) r)
        OR (SELECT count(*) >= {most_relations} FROM near) OR EXISTS (SELECT FROM routine WHERE is_left_out) AS is_cut
