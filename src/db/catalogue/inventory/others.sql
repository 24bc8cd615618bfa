-- The operators and functions that a class or a family declares.
operator_member AS NOT MATERIALIZED (
    SELECT refclassid, refobjid, CASE classid
        WHEN 'pg_amop'::regclass THEN (SELECT concat_ws(' ', 'OPERATOR', amopstrategy, amopopr::regoperator,
                                                        CASE amoppurpose WHEN 'o' THEN 'FOR ORDER BY ' ||
                                                            (pg_identify_object('pg_opfamily'::regclass, amopsortfamily, 0)).identity END)
                                       FROM pg_amop WHERE oid = objid)
        ELSE (SELECT format('FUNCTION %s (%s, %s) %s', amprocnum, amproclefttype::regtype, amprocrighttype::regtype, amproc::oid::regprocedure)
              FROM pg_amproc WHERE oid = objid) END AS member
    FROM pg_depend WHERE classid IN ('pg_amop'::regclass, 'pg_amproc'::regclass)
),
-- This writes the definition of each object that has no model. A column that not every version has is read
-- from JSON.
other_definition AS NOT MATERIALIZED (
    SELECT w.classid, w.oid, concat_ws(' ', 'CREATE', upper(w.kind COLLATE "C"), w.name, nullif(CASE w.classid
        WHEN 'pg_extension'::regclass THEN (SELECT 'WITH SCHEMA ' || extnamespace::regnamespace FROM pg_extension WHERE oid = w.oid)
        WHEN 'pg_type'::regclass THEN (
            SELECT concat_ws(', ', 'INPUT = ' || typinput, 'OUTPUT = ' || typoutput, 'RECEIVE = ' || nullif(typreceive::text, '-'),
                             'SEND = ' || nullif(typsend::text, '-'), 'TYPMOD_IN = ' || nullif(typmodin::text, '-'),
                             'TYPMOD_OUT = ' || nullif(typmodout::text, '-'), 'ANALYZE = ' || nullif(typanalyze::text, '-'),
                             'SUBSCRIPT = ' || nullif(to_jsonb(t) ->> 'typsubscript', '-'), 'INTERNALLENGTH = ' || typlen,
                             CASE WHEN typbyval THEN 'PASSEDBYVALUE' END, 'ALIGNMENT = ' || typalign::text, 'STORAGE = ' || typstorage::text,
                             'CATEGORY = ' || quote_literal(typcategory::text), CASE WHEN typispreferred THEN 'PREFERRED = true' END,
                             'DEFAULT = ' || quote_literal(typdefault), 'ELEMENT = ' || nullif(typelem, 0)::regtype,
                             'DELIMITER = ' || quote_literal(typdelim::text), CASE WHEN typcollation <> 0 THEN 'COLLATABLE = true' END)
            FROM pg_type t WHERE oid = w.oid AND typisdefined)
        WHEN 'pg_collation'::regclass THEN (
            SELECT concat_ws(', ', 'PROVIDER = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
                             'LOCALE = ' || quote_literal(coalesce(j ->> 'colllocale', j ->> 'colliculocale', collcollate::text)),
                             'LC_CTYPE = ' || quote_literal(nullif(collctype, collcollate)), 'RULES = ' || quote_literal(j ->> 'collicurules'),
                             CASE WHEN NOT collisdeterministic THEN 'DETERMINISTIC = false' END)
            FROM pg_collation l, to_jsonb(l) j WHERE oid = w.oid)
        WHEN 'pg_conversion'::regclass THEN (
            SELECT concat_ws(' ', 'FOR', quote_literal(pg_encoding_to_char(conforencoding)), 'TO', quote_literal(pg_encoding_to_char(contoencoding)),
                             'FROM', conproc, CASE WHEN condefault THEN 'DEFAULT' END)
            FROM pg_conversion WHERE oid = w.oid)
        WHEN 'pg_operator'::regclass THEN (
            SELECT concat_ws(', ', 'FUNCTION = ' || oprcode, 'COMMUTATOR = ' || nullif(oprcom, 0)::regoperator,
                             'NEGATOR = ' || nullif(oprnegate, 0)::regoperator, 'RESTRICT = ' || nullif(oprrest::text, '-'),
                             'JOIN = ' || nullif(oprjoin::text, '-'), CASE WHEN oprcanhash THEN 'HASHES' END, CASE WHEN oprcanmerge THEN 'MERGES' END)
            FROM pg_operator WHERE oid = w.oid)
        WHEN 'pg_opclass'::regclass THEN (
            SELECT concat_ws(' ', CASE WHEN opcdefault THEN 'DEFAULT' END, 'FOR TYPE', opcintype::regtype,
                             'FAMILY', (pg_identify_object('pg_opfamily'::regclass, opcfamily, 0)).identity, 'STORAGE ' || nullif(opckeytype, 0)::regtype)
            FROM pg_opclass WHERE oid = w.oid)
        WHEN 'pg_cast'::regclass THEN (
            SELECT concat_ws(' ', CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
                             CASE castcontext WHEN 'a' THEN 'AS ASSIGNMENT' WHEN 'i' THEN 'AS IMPLICIT' END)
            FROM pg_cast WHERE oid = w.oid)
        WHEN 'pg_transform'::regclass THEN (
            SELECT concat_ws(', ', 'FROM SQL WITH FUNCTION ' || nullif(trffromsql::text, '-'), 'TO SQL WITH FUNCTION ' || nullif(trftosql::text, '-'))
            FROM pg_transform WHERE oid = w.oid)
        WHEN 'pg_am'::regclass THEN (
            SELECT format('TYPE %s HANDLER %s', CASE amtype WHEN 'i' THEN 'INDEX' ELSE 'TABLE' END, amhandler) FROM pg_am WHERE oid = w.oid)
        WHEN 'pg_language'::regclass THEN (
            SELECT concat_ws(' ', CASE WHEN lanpltrusted THEN 'TRUSTED' END, 'HANDLER', lanplcallfoid::regproc,
                             'INLINE ' || nullif(laninline, 0)::regproc, 'VALIDATOR ' || nullif(lanvalidator, 0)::regproc)
            FROM pg_language WHERE oid = w.oid)
        WHEN 'pg_ts_parser'::regclass THEN (
            SELECT concat_ws(', ', 'START = ' || prsstart, 'GETTOKEN = ' || prstoken, 'END = ' || prsend, 'LEXTYPES = ' || prslextype,
                             'HEADLINE = ' || nullif(prsheadline::text, '-'))
            FROM pg_ts_parser WHERE oid = w.oid)
        WHEN 'pg_ts_template'::regclass THEN (
            SELECT concat_ws(', ', 'INIT = ' || nullif(tmplinit::text, '-'), 'LEXIZE = ' || tmpllexize) FROM pg_ts_template WHERE oid = w.oid)
        WHEN 'pg_ts_dict'::regclass THEN (
            SELECT concat_ws(', ', 'TEMPLATE = ' || (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity, dictinitoption)
            FROM pg_ts_dict WHERE oid = w.oid)
        WHEN 'pg_ts_config'::regclass THEN (
            SELECT concat_ws(E'\n    ', 'PARSER = ' || (pg_identify_object('pg_ts_parser'::regclass, cfgparser, 0)).identity, (
                SELECT string_agg(mapping, E'\n    ' ORDER BY mapping COLLATE "C")
                FROM (SELECT format('MAPPING FOR %s WITH %s', alias, string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno))
                      FROM pg_ts_config_map JOIN ts_token_type(cfgparser) ON tokid = maptokentype
                      WHERE mapcfg = w.oid GROUP BY alias) each_token (mapping)))
            FROM pg_ts_config WHERE oid = w.oid)
        WHEN 'pg_event_trigger'::regclass THEN (
            SELECT concat_ws(' ', 'ON', evtevent,
                             (SELECT 'WHEN TAG IN (' || string_agg(quote_literal(tag), ', ' ORDER BY tag COLLATE "C") || ')' FROM unnest(evttags) tag),
                             'EXECUTE FUNCTION', evtfoid::regprocedure,
                             CASE evtenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END)
            FROM pg_event_trigger WHERE oid = w.oid)
        WHEN 'pg_publication'::regclass THEN (
            SELECT concat_ws(' ', CASE WHEN puballtables THEN 'FOR ALL TABLES' END,
                       -- Before 15 there is no such catalogue.
                       (SELECT 'FOR TABLES IN SCHEMA ' || string_agg(s.refobjid::regnamespace::text, ', ' ORDER BY s.refobjid::regnamespace::text COLLATE "C")
                        FROM pg_depend d JOIN pg_depend s USING (classid, objid)
                        WHERE d.refclassid = w.classid AND d.refobjid = w.oid AND classid = to_regclass('pg_publication_namespace')
                          AND s.refclassid = 'pg_namespace'::regclass),
                       format('WITH (publish = %L%s%s)',
                              concat_ws(', ', CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
                                        CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END),
                              CASE WHEN pubviaroot THEN ', publish_via_partition_root = true' END,
                              CASE to_jsonb(p) ->> 'pubgencols' WHEN 's' THEN ', publish_generated_columns = stored' END))
            FROM pg_publication p WHERE oid = w.oid)
        WHEN 'pg_subscription'::regclass THEN (
            SELECT 'CONNECTION [hidden] WITH (' || string_agg(format('%s = %s', substr(key, 4), value), ', ' ORDER BY key COLLATE "C") || ')'
            FROM subscription, jsonb_each_text(options)
            -- Each version has added options, so those that still have a usual default are left out.
            WHERE oid = w.oid AND (value NOT IN ('false', 'f', 'd', 'off', 'any') OR key IN ('subslotname', 'subpasswordrequired'))
              AND (key, value) <> ('subpasswordrequired', 'true'))
        WHEN 'pg_foreign_data_wrapper'::regclass THEN (
            SELECT concat_ws(' ', 'HANDLER ' || nullif(fdwhandler, 0)::regproc, 'VALIDATOR ' || nullif(fdwvalidator, 0)::regproc,
                             {options_clause(fdwoptions)})
            FROM pg_foreign_data_wrapper WHERE oid = w.oid)
        WHEN 'pg_foreign_server'::regclass THEN (
            SELECT concat_ws(' ', 'TYPE ' || quote_literal(srvtype), 'VERSION ' || quote_literal(srvversion),
                             (SELECT 'FOREIGN DATA WRAPPER ' || quote_ident(fdwname) FROM pg_foreign_data_wrapper WHERE oid = srvfdw),
                             {options_clause(srvoptions)})
            FROM pg_foreign_server WHERE oid = w.oid)
        END, ''),
        (SELECT E'AS\n    ' || string_agg(member, E',\n    ' ORDER BY member COLLATE "C") FROM operator_member
         WHERE refclassid = w.classid AND refobjid = w.oid AND w.classid IN ('pg_opclass'::regclass, 'pg_opfamily'::regclass))) AS definition
    FROM wanted w
    WHERE w.classid NOT IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_default_acl'::regclass)
      AND (w.classid <> 'pg_type'::regclass OR (SELECT typtype IN ('b', 'p') FROM pg_type WHERE oid = w.oid))
),
-- Any option of a user mapping may be a secret, but for the user's name. The view gives NULL both
-- for no options and for those that it withholds.
mapping_options AS NOT MATERIALIZED (
    SELECT umid AS oid, CASE
        WHEN umoptions IS NOT NULL THEN (
            SELECT string_agg(format('%I %s', option_name, CASE WHEN option_name IN ('user', 'username', 'password_required')
                                                                THEN quote_literal(option_value) ELSE '[hidden]' END),
                              ', ' ORDER BY option_name COLLATE "C")
            FROM pg_options_to_table(umoptions))
        WHEN current_setting('is_superuser')::bool OR (usename = current_user AND has_server_privilege(srvid, 'USAGE'))
          OR (umuser = 0 AND (SELECT pg_has_role(srvowner, 'USAGE') FROM pg_foreign_server WHERE oid = srvid)) THEN NULL
        ELSE '[hidden]' END AS options
    FROM pg_user_mappings
),
