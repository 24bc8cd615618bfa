WITH {visible_routine},
-- Only some columns of pg_subscription may be read. The fence keeps the planner from looking up the address
-- of another database's subscription, which would fail.
subscription AS NOT MATERIALIZED (
    -- Before 14, not even its oid may be read.
    SELECT (pg_get_object_address('subscription', ARRAY[subname::text], '{}')).objid AS oid, subname, subowner,
           to_jsonb(s) - '{oid,subdbid,subname,subowner,subenabled,subskiplsn}'::text[] AS options
    FROM (SELECT {subscription_columns} FROM pg_subscription
          WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database()) OFFSET 0) s
),
-- These are this server's own tables. A ledger is known by its shape, since a reader's NTL_SCHEMA need not be the writer's.
servers_table AS MATERIALIZED (
    SELECT oid, relnamespace FROM pg_class WHERE {is_private(relname)}
    UNION ALL
    SELECT oid, relnamespace FROM pg_class c
    WHERE relname = 'migrations' AND ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum BETWEEN 1 AND 4 ORDER BY attnum)
                                     = '{version,name,applied_at,statement_count}'
),
-- All that pg_dump names by itself, in any schema. `acl_type` is the letter that acldefault() takes. `weight`
-- is the cost of printing it, and is high for what keeps locks until the transaction ends.
object (classid, oid, namespace, owner, acl, acl_type, weight) AS NOT MATERIALIZED (
    SELECT 'pg_class'::regclass::oid, oid, relnamespace, relowner, relacl, CASE relkind WHEN 'S' THEN 's' ELSE 'r' END,
           CASE WHEN relhasrules OR relrowsecurity THEN 10 ELSE 1 END + relnatts / 20
    FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND oid NOT IN (SELECT oid FROM servers_table)
    UNION ALL
    SELECT 'pg_proc'::regclass::oid, oid, pronamespace, proowner, proacl, 'f'::text, CASE prosrc WHEN '' THEN 10 ELSE 1 END FROM pg_proc
    WHERE NOT {is_private(proname)}
    UNION ALL
    SELECT 'pg_type'::regclass::oid, oid, typnamespace, typowner, typacl, 'T'::text, 1 FROM pg_type
    WHERE CASE WHEN typrelid <> 0 THEN typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c')
               ELSE typtype <> 'm' AND (typtype <> 'b' OR typinput <> 'array_in'::regproc) END
    UNION ALL
    SELECT classid::oid, oid, namespace, owner, acl, acl_type, 1 FROM (
        SELECT 'pg_namespace'::regclass, oid, oid, nspowner, nspacl, 'n'::text FROM pg_namespace
        -- A schema that was made only to hold this server's tables is left out with them.
        WHERE oid NOT IN (SELECT relnamespace FROM servers_table
                          WHERE relnamespace <> 2200
                            AND NOT EXISTS (SELECT FROM pg_depend
                                            WHERE refclassid = 'pg_namespace'::regclass AND refobjid = relnamespace
                                              AND objid NOT IN (SELECT oid FROM servers_table
                                                                UNION ALL SELECT oid FROM pg_proc WHERE {is_private(proname)})))
        UNION ALL SELECT 'pg_default_acl'::regclass, oid, nullif(defaclnamespace, 0), defaclrole, defaclacl,
                         CASE defaclnamespace WHEN 0 THEN translate(defaclobjtype::text, 'S', 's') END FROM pg_default_acl
        UNION ALL SELECT 'pg_language'::regclass, oid, NULL::oid, lanowner, lanacl, 'l'::text FROM pg_language
        UNION ALL SELECT 'pg_foreign_data_wrapper'::regclass, oid, NULL::oid, fdwowner, fdwacl, 'F'::text FROM pg_foreign_data_wrapper
        UNION ALL SELECT 'pg_foreign_server'::regclass, oid, NULL::oid, srvowner, srvacl, 'S'::text FROM pg_foreign_server
    ) with_grants (classid, oid, namespace, owner, acl, acl_type)
    UNION ALL
    SELECT classid::oid, oid, namespace, owner, NULL::aclitem[], NULL::text, 1 FROM (
        SELECT 'pg_collation'::regclass, oid, collnamespace, collowner FROM pg_collation
        UNION ALL SELECT 'pg_conversion'::regclass, oid, connamespace, conowner FROM pg_conversion
        UNION ALL SELECT 'pg_operator'::regclass, oid, oprnamespace, oprowner FROM pg_operator WHERE oprcode::oid <> 0
        UNION ALL SELECT 'pg_opclass'::regclass, oid, opcnamespace, opcowner FROM pg_opclass
        UNION ALL SELECT 'pg_opfamily'::regclass, oid, opfnamespace, opfowner FROM pg_opfamily
        UNION ALL SELECT 'pg_ts_config'::regclass, oid, cfgnamespace, cfgowner FROM pg_ts_config
        UNION ALL SELECT 'pg_ts_dict'::regclass, oid, dictnamespace, dictowner FROM pg_ts_dict
        UNION ALL SELECT 'pg_ts_parser'::regclass, oid, prsnamespace, NULL::oid FROM pg_ts_parser
        UNION ALL SELECT 'pg_ts_template'::regclass, oid, tmplnamespace, NULL::oid FROM pg_ts_template
        UNION ALL SELECT 'pg_event_trigger'::regclass, oid, NULL::oid, evtowner FROM pg_event_trigger
        UNION ALL SELECT 'pg_publication'::regclass, oid, NULL::oid, pubowner FROM pg_publication
        UNION ALL SELECT 'pg_subscription'::regclass, oid, NULL::oid, subowner FROM subscription
        UNION ALL SELECT 'pg_extension'::regclass, oid, NULL::oid, NULL::oid FROM pg_extension
        UNION ALL SELECT 'pg_cast'::regclass, oid, NULL::oid, NULL::oid FROM pg_cast
        UNION ALL SELECT 'pg_transform'::regclass, oid, NULL::oid, NULL::oid FROM pg_transform
        UNION ALL SELECT 'pg_am'::regclass, oid, NULL::oid, NULL::oid FROM pg_am
        UNION ALL SELECT 'pg_user_mapping'::regclass, umid, NULL::oid, NULL::oid FROM pg_user_mappings
    ) without_grants (classid, oid, namespace, owner)
),
