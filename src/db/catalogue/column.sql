-- Each column as JSON for `Column`.
column_model AS NOT MATERIALIZED (
    SELECT a.attrelid AS relation, a.attnum, found.enum, json_build_object(
        'name', quote_ident(a.attname),
        'position', a.attnum,
        'type', format_type(a.atttypid, a.atttypmod),
        'is_readable', {can_read_column(a.attrelid, a.attnum)} IS TRUE,
        'is_nullable', {can_be_null(a, layers)},
        'collation', (SELECT name FROM collation_name WHERE oid = a.attcollation AND oid <> t.typcollation),
        'is_nondeterministic', EXISTS (SELECT FROM collation_name WHERE oid = a.attcollation AND NOT collisdeterministic),
        'not_null', CASE WHEN a.attnotnull THEN coalesce(
            (SELECT json_build_object(
                        'name', quote_ident(conname), 'is_local', conislocal, 'is_valid', convalidated, 'is_inheritable', NOT connoinherit,
                        'comment', (SELECT comment FROM remark WHERE classoid = k.tableoid AND objoid = k.oid))
             FROM pg_constraint k WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum),
            -- Before 18 it is no constraint, and has no name.
            json_build_object('is_local', parent.is_not_null IS NOT TRUE, 'is_valid', true, 'is_inheritable', true)) END,
        'expression', {column_expression(a)},
        'generation', nullif(a.attgenerated, ''),
        'identity', nullif(a.attidentity, ''),
        'storage', a.attstorage,
        'type_storage', t.typstorage,
        'compression', (SELECT (SELECT nullif(attcompression, '') FROM pg_attribute WHERE attrelid = a.attrelid AND attnum = a.attnum) FROM older),
        'statistics_target', nullif(a.attstattarget, -1),
        'options', {column_options(a)},
        'foreign_options', coalesce(CASE WHEN a.attfdwoptions IS NOT NULL THEN
                                        (SELECT options FROM foreign_options WHERE relation = a.attrelid AND attnum = a.attnum) END, '[]'),
        'is_local', a.attislocal,
        'inherited', CASE WHEN parent.storage IS NOT NULL THEN to_json(parent) END,
        'enum_oid', found.enum::int8,
        'domain', CASE WHEN t.typtype = 'd' THEN json_build_object(
            'base_type', format_type(layers.base, layers.modifier),
            'default', CASE WHEN t.typdefaultbin IS NULL THEN NULL
                            WHEN EXISTS (SELECT FROM needs_locked WHERE classid = t.tableoid AND objid = t.oid) THEN '[locked]'
                            ELSE (SELECT left(pg_get_expr(t.typdefaultbin, 0, is_pretty), most) FROM printing) END,
            'checks', array_remove(ARRAY(
                SELECT CASE WHEN EXISTS (SELECT FROM needs_locked WHERE classid = k.tableoid AND objid = k.oid) THEN '[locked]'
                            ELSE left(pg_get_constraintdef(k.oid, is_pretty), most) END
                FROM pg_constraint k, printing WHERE contypid = ANY (layers.domains) AND contype = 'c' ORDER BY conname), NULL)) END,
        'comment', (SELECT comment FROM remark WHERE classoid = 'pg_class'::regclass AND objoid = a.attrelid AND objsubid = a.attnum)) AS model
    FROM pg_attribute a,
         -- The fence keeps the planner from reading all of pg_type for each table.
         LATERAL (SELECT tableoid, * FROM pg_type WHERE oid = a.atttypid OFFSET 0) t,
         LATERAL {type_layers(a.atttypid)} layers,
         LATERAL (SELECT (SELECT oid FROM pg_type WHERE oid = layers.innermost AND typtype = 'e') AS enum) found,
         -- This is what the parents' columns of the same name pass on. The fence keeps the planner from
         -- searching pg_attribute by name alone.
         LATERAL (SELECT bool_or(p.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = p.attrelid AND contype = 'n'
                                                                   AND conkey[1] = p.attnum AND connoinherit)) AS is_not_null,
                         bool_or(p.atthasdef) AS has_expression,
                         bool_or(CASE WHEN p.attgenerated <> '' AND a.attrelid NOT IN (TABLE locked) AND p.attrelid NOT IN (TABLE locked)
                                      THEN (SELECT count(DISTINCT pg_get_expr(adbin, adrelid)) = 1 FROM pg_attrdef
                                            WHERE (adrelid, adnum) IN ((a.attrelid, a.attnum), (p.attrelid, p.attnum)))
                                      ELSE p.attgenerated <> '' END) AS has_same_expression,
                         min(p.attstorage::text) AS storage
                  FROM pg_inherits i, LATERAL (SELECT * FROM pg_attribute WHERE attrelid = i.inhparent AND attname = a.attname OFFSET 0) p
                  WHERE a.attinhcount > 0 AND i.inhrelid = a.attrelid) parent
    -- Postgres prints ??? for a type that has just been dropped, and then the column is gone too.
    WHERE a.attnum > 0 AND NOT a.attisdropped AND format_type(a.atttypid, NULL) <> '???'
),
