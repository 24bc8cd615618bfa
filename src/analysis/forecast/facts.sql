-- Describes the objects that scope.sql found, as one row. It ends the statement, and none of it waits for a lock.
--
-- Each OFFSET 0 is a planner fence that keeps a LATERAL subquery a look-up by index for each row. Without it, the planner may
-- turn the subquery into a join that reads the whole catalogue table.
near AS MATERIALIZED (
    SELECT c.*, {counted_rows(c)} AS counted_rows, c.oid IN (SELECT oid FROM wanted) AS is_wanted
    FROM related r, LATERAL (SELECT * FROM pg_class WHERE oid = r.oid AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'c') OFFSET 0) c
    LIMIT {most_relations}
),
-- The triggers that enforce foreign keys are left out. The fence keeps the planner from reading all of pg_trigger.
own_trigger AS MATERIALIZED (
    SELECT t.* FROM near, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = near.oid AND (NOT tgisinternal OR tgconstraint = 0) OFFSET 0) t
),
-- This describes a type, or the element type of an array. The fence keeps the planner from joining pg_type to itself.
element AS NOT MATERIALIZED (
    SELECT t.oid, json_build_object('id', coalesce(e.oid, t.oid)::int8, 'is_array', e.oid IS NOT NULL) AS type
    FROM pg_type t LEFT JOIN LATERAL (SELECT oid FROM pg_type WHERE oid = t.typelem AND typarray = t.oid OFFSET 0) e ON true
),
-- This does the same as `element` in fewer bytes, since there are many operators.
operand AS NOT MATERIALIZED (
    SELECT t.oid, coalesce((SELECT -oid::int8 FROM pg_type WHERE oid = t.typelem AND typarray = t.oid), t.oid::int8) AS type FROM pg_type t
),
-- Bodies are read up to a limit on their total length. The fence keeps the planner from reading all of pg_proc.
routine AS MATERIALIZED (
    SELECT p.*, sum(length(body)) OVER (ORDER BY oid) > {most_body_chars} AS is_left_out
    FROM (SELECT oid FROM named_routine UNION TABLE suspect UNION SELECT tgfoid FROM own_trigger) chosen (id),
         LATERAL (SELECT *, CASE WHEN pronamespace <> 'pg_catalog'::regnamespace AND language NOT IN ('c', 'internal') THEN prosrc END AS body
                  FROM pg_proc, LATERAL (SELECT lanname AS language FROM pg_language WHERE oid = prolang) l WHERE oid = id OFFSET 0) p
),
-- Only the columns are needed of these relations: composite types, what the bodies name or return, and the tables and views that
-- depend on what the script names. The fences keep the planner from reading all of pg_class.
column_list AS MATERIALIZED (
    SELECT oid, relnamespace, relname, relkind
    FROM (SELECT c.*, sum(relnatts + 5) OVER (ORDER BY c.oid) AS weight
          FROM (SELECT c.oid FROM (SELECT DISTINCT unnest(ARRAY[w, lower(w)])::name AS name
                                   FROM routine, regexp_split_to_table(body COLLATE "default", '\W+') AS w WHERE NOT is_left_out) each_word,
                                  LATERAL (SELECT oid FROM pg_class WHERE relname = name OFFSET 0) c
                UNION SELECT (SELECT typrelid FROM pg_type WHERE oid = prorettype) FROM routine
                UNION SELECT conrelid FROM foreign_key WHERE $3::bool AND confrelid IN (TABLE named)
                UNION SELECT objid FROM (TABLE reached LIMIT {most_objects}) r WHERE objid NOT IN (TABLE below) AND objid IN (SELECT oid FROM near)
                UNION SELECT oid FROM near WHERE relkind = 'c') chosen,
               LATERAL (SELECT * FROM pg_class WHERE oid = chosen.oid AND relkind IN ('r', 'p', 'v', 'm', 'f', 'c') OFFSET 0) c
          WHERE relkind = 'c' OR c.oid NOT IN (SELECT oid FROM wanted)) weighed
    WHERE weight <= 20000
),
-- These are the types that the forecast may meet. The fence keeps the planner from reading all of pg_attribute.
used_type AS (
    SELECT oid FROM named_type
    UNION SELECT oid FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'c' AND typname !~ '^_'
    UNION SELECT atttypid FROM (SELECT oid FROM wanted UNION SELECT oid FROM column_list) r,
                               LATERAL (SELECT atttypid FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 OFFSET 0) a
    UNION SELECT unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype) FROM routine
    UNION
    SELECT (SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type WHERE oid = used_type.oid) FROM used_type
),
{properties}
SELECT
    current_setting('server_version_num')::int4 / 10000 AS version,
    current_setting('TimeZone') AS time_zone,
    current_setting('default_table_access_method') AS access_method,
    (SELECT spcname::text FROM pg_tablespace WHERE oid = (SELECT dattablespace FROM pg_database WHERE datname = current_database())) AS tablespace,
    current_user::text AS login,
    (SELECT json_agg(nspname ORDER BY place) FROM search_path JOIN pg_namespace USING (oid)) AS search_path,
    (SELECT json_object_agg(nspname, oid::int8) FROM pg_namespace) AS schemas,
    (SELECT coalesce(json_object_agg(extname, oid::int8), '{}') FROM pg_extension) AS extensions,
    (SELECT coalesce(json_agg(json_build_object(
        'name', evtname, 'event', evtevent, 'tags', evttags,
        'body', (SELECT prosrc FROM pg_proc WHERE oid = evtfoid AND length(prosrc) <= 20000
                                              AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql'))) ORDER BY evtname), '[]')
     FROM pg_event_trigger WHERE evtenabled IN ('O', 'A') AND evtevent <> 'login') AS event_triggers,
    (SELECT json_agg(DISTINCT proname) FROM pg_proc WHERE provolatile = 'v') AS volatile_names,
    (SELECT json_agg(json_build_array(castsource::int8, casttarget::int8, json_build_array(
        castmethod = 'b', castcontext <> 'e', castcontext = 'i',
        CASE WHEN castmethod <> 'i' THEN castfunc = 0 OR (SELECT provolatile = 'i' FROM pg_proc WHERE oid = castfunc) END)))
     FROM pg_cast) AS casts,
    (SELECT json_agg(json_build_array(oprname, (SELECT type FROM operand WHERE oid = oprleft), (SELECT type FROM operand WHERE oid = oprright),
                                      (SELECT type FROM operand WHERE oid = oprresult), (SELECT provolatile = 'i' FROM pg_proc WHERE oid = oprcode)))
     FROM pg_operator WHERE oprkind = 'b' AND oprcode <> 0) AS operators,
    ARRAY(SELECT rolname::text FROM pg_roles WHERE rolname IN (TABLE word)) AS roles,
    -- A login that could change nothing that the script names is not the one that will run it, so the likeliest owner is taken.
    -- Role 10 is the bootstrap superuser, who owns what extensions made.
    coalesce((SELECT CASE WHEN NOT pg_has_role(owner, 'USAGE') THEN pg_get_userbyid(owner) END FROM subject WHERE oid > 16383 GROUP BY owner
              ORDER BY bool_and(classid = 'pg_namespace'::regclass), pg_has_role(owner, 'USAGE') DESC, owner = 10, count(*) DESC, owner
              LIMIT 1), current_user)::text AS script_role,
    (SELECT coalesce(json_agg(json_build_array(json_build_array(classid::regclass, oid::int8, attnum), property, value)), '[]')
     FROM (TABLE property LIMIT {most_properties}) t) AS properties,
    (SELECT coalesce(json_agg(json_build_array(
        json_build_array(pg_get_userbyid(defaclrole), (SELECT nspname FROM pg_namespace WHERE oid = defaclnamespace), defaclobjtype),
        ARRAY(SELECT json_build_array(CASE WHEN grantee <> 0 THEN pg_get_userbyid(grantee) END, privilege_type)
              FROM aclexplode(nullif(defaclacl, '{}')) WHERE grantee <> defaclrole))), '[]')
     FROM pg_default_acl) AS default_grants,
    (SELECT coalesce(json_object_agg(pubname, json_build_object(
        'has_all_tables', puballtables, 'has_updates', pubupdate, 'has_deletes', pubdelete,
        -- This goes by way of pg_depend, since pg_publication_namespace does not exist before PostgreSQL 15.
        'schemas', ARRAY(SELECT s.refobjid::int8 FROM pg_depend d JOIN pg_depend s USING (classid, objid)
                         WHERE d.refclassid = p.tableoid AND d.refobjid = p.oid AND s.refclassid = 'pg_namespace'::regclass),
        'tables', (SELECT coalesce(json_object_agg(prrelid, json_build_object(
                       'id', m.oid::int8,
                       'columns', (SELECT (SELECT prattrs::int2[] FROM pg_publication_rel WHERE oid = m.oid) FROM older),
                       'filter', (SELECT (SELECT ARRAY(SELECT (regexp_matches(prqual::text, ':varattno (\d+)', 'g'))[1]::int2)
                                          FROM pg_publication_rel WHERE oid = m.oid) FROM older))), '{}')
                   FROM pg_publication_rel m WHERE prpubid = p.oid AND prrelid IN (SELECT oid FROM near)))), '{}')
     FROM pg_publication p) AS publications,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname, 'kind', relkind,
        'columns', ARRAY(SELECT json_build_array(attnum, attname, (SELECT type FROM element WHERE oid = atttypid), format_type(atttypid, atttypmod))
                         FROM pg_attribute WHERE attrelid = column_list.oid AND attnum > 0 AND NOT attisdropped))), '[]')
     FROM column_list) AS column_lists,
    (SELECT coalesce(json_agg(model), '[]') FROM relation_model) AS models,
    (SELECT coalesce(json_agg(json_build_object(
        'id', c.oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname, 'kind', relkind,
        'owner', pg_get_userbyid(relowner), 'rows', counted_rows::int8, 'pages', relpages,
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
        'has_no_pages', CASE WHEN relkind = 'r' AND c.oid NOT IN (TABLE locked) THEN pg_relation_size(c.oid) = 0 END IS TRUE,
        'is_unlogged', relpersistence = 'u',
        'identity', relreplident,
        'is_identified', c.oid IN (TABLE identified),
        'has_own_key', EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND conparentid = 0),
        'is_subscribed', c.oid IN (SELECT srrelid FROM pg_subscription_rel),
        'last_value', (SELECT seqmax::text FROM pg_sequence WHERE seqrelid = c.oid AND seqincrement > 0),
        -- These come from the stored tree, since pg_depend leaves out built-in functions. The fence keeps the planner from
        -- reading all of pg_proc for each view.
        'volatile_calls', ARRAY(SELECT DISTINCT p.proname
                                FROM pg_rewrite, regexp_matches(ev_action::text, ':funcid (\d+)', 'g') AS found,
                                     LATERAL (SELECT proname FROM pg_proc WHERE oid = found[1]::oid AND provolatile = 'v' OFFSET 0) p
                                WHERE c.relkind IN ('v', 'm') AND c.oid IN (TABLE affected) AND ev_class = c.oid AND ev_type = '1'),
        'reads', ARRAY(SELECT DISTINCT oid::int8 FROM read_by WHERE reader = c.oid),
        'column_types', (SELECT coalesce(json_object_agg(attnum, (SELECT type FROM element WHERE oid = atttypid)), '{}')
                         FROM pg_attribute WHERE is_wanted AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        'indexes', (SELECT coalesce(json_object_agg(indexrelid, json_build_object(
                        'keys', (indkey::int2[])[0:indnkeyatts - 1], 'has_expressions', indexprs IS NOT NULL, 'is_partial', indpred IS NOT NULL,
                        'is_deferrable', NOT indimmediate,
                        'method', (SELECT amname FROM pg_am WHERE oid = (SELECT relam FROM pg_class WHERE oid = indexrelid)))), '{}')
                    FROM pg_index WHERE is_wanted AND indrelid = c.oid),
        -- These come from the stored tree, which can be read even while the table is locked.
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
            'timing', json_build_object('is_deferrable', condeferrable, 'is_deferred', condeferred),
            'is_indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY (conkey) AND indisvalid)))), '[]')
     FROM foreign_key) AS foreign_keys,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'name', tgname, 'table', tgrelid::int8, 'routine', tgfoid::int8, 'events', tgtype,
        'is_enabled', tgenabled IN ('O', 'A'), 'arguments', encode(tgargs, 'escape'),
        'timing', json_build_object('is_deferrable', tgdeferrable, 'is_deferred', tginitdeferred))), '[]')
     FROM own_trigger) AS triggers,
    (SELECT json_agg(json_build_object(
        'id', t.oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = typnamespace), 'name', typname,
        'category', typcategory, 'is_preferred', typispreferred,
        'is_read_alike', (SELECT provolatile = 'i' FROM pg_proc WHERE oid = typinput),
        'is_printed_alike', (SELECT provolatile = 'i' FROM pg_proc WHERE oid = typoutput),
        'labels', CASE WHEN typtype = 'e' AND (t.oid IN (SELECT oid FROM named_type) OR (SELECT count(*) <= 200 FROM pg_enum WHERE enumtypid = t.oid))
                       THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid) END,
        'base', (SELECT type FROM element WHERE oid = typbasetype),
        'base_text', format_type(nullif(typbasetype, 0), typtypmod), 'is_not_null', typnotnull, 'default', typdefault,
        'relation', nullif(typrelid, 0)::int8,
        'checks', (SELECT coalesce(json_object_agg(conname, oid::int8), '{}') FROM pg_constraint WHERE contypid = t.oid AND contype = 'c')))
     -- The fence keeps the planner from reading all of pg_type.
     FROM used_type u, LATERAL (SELECT * FROM pg_type WHERE oid = u.oid OFFSET 0) t) AS types,
    (SELECT coalesce(json_agg(json_build_object(
        'id', oid::int8, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = pronamespace), 'name', proname,
        'signature', oid::regprocedure::text,
        'arguments', ARRAY(SELECT (SELECT type FROM element WHERE oid = argument) FROM unnest(proargtypes::oid[]) AS argument),
        'defaults', pronargdefaults, 'is_variadic', provariadic <> 0, 'volatility', provolatile,
        'kind', prokind, 'language', language, 'result', (SELECT type FROM element WHERE oid = prorettype), 'returns_set', proretset,
        'names', ARRAY(SELECT coalesce(proargnames[n], '') FROM generate_series(1, coalesce(cardinality(proargmodes), pronargs)) n
                       WHERE coalesce(proargmodes[n], 'i') IN ('i', 'b', 'v')),
        'outputs', ARRAY(SELECT json_build_object('name', coalesce(proargnames[n], ''),
                                                  'data_type', (SELECT type FROM element WHERE oid = proallargtypes[n]))
                         FROM generate_series(1, cardinality(proargmodes)) n WHERE proargmodes[n] IN ('o', 'b', 't')),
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
        OR (SELECT count(*) >= {most_relations} FROM near) OR EXISTS (SELECT FROM routine WHERE is_left_out)
        OR (SELECT count(*) > {most_properties} FROM property) AS is_incomplete,
    (SELECT count(*) < {most_relations} FROM near) AS has_all_relations
