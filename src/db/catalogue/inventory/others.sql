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
-- This writes the statements that make each object that has no model. A column that not every version has is
-- read from JSON.
other_definition AS NOT MATERIALIZED (
    SELECT w.classid, w.oid, concat_ws(' ', 'CREATE', CASE w.classid
        WHEN 'pg_conversion'::regclass THEN (SELECT 'DEFAULT' FROM pg_conversion WHERE oid = w.oid AND condefault)
        WHEN 'pg_language'::regclass THEN (SELECT 'TRUSTED' FROM pg_language WHERE oid = w.oid AND lanpltrusted) END,
        replace(upper(w.kind COLLATE "C"), '-', ' '), CASE w.classid
        WHEN 'pg_operator'::regclass THEN (SELECT oprnamespace::regnamespace || '.' || oprname FROM pg_operator WHERE oid = w.oid)
        WHEN 'pg_opclass'::regclass THEN (SELECT opcnamespace::regnamespace || '.' || quote_ident(opcname) FROM pg_opclass WHERE oid = w.oid)
        WHEN 'pg_user_mapping'::regclass THEN (SELECT format('FOR %I SERVER %I', usename, srvname) FROM pg_user_mappings WHERE umid = w.oid)
        ELSE w.name END, nullif(CASE w.classid
        WHEN 'pg_extension'::regclass THEN (SELECT 'WITH SCHEMA ' || extnamespace::regnamespace FROM pg_extension WHERE oid = w.oid)
        WHEN 'pg_type'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'INPUT = ' || typinput, 'OUTPUT = ' || typoutput, 'RECEIVE = ' || nullif(typreceive::text, '-'),
                             'SEND = ' || nullif(typsend::text, '-'), 'TYPMOD_IN = ' || nullif(typmodin::text, '-'),
                             'TYPMOD_OUT = ' || nullif(typmodout::text, '-'), 'ANALYZE = ' || nullif(typanalyze::text, '-'),
                             'SUBSCRIPT = ' || nullif(to_jsonb(t) ->> 'typsubscript', '-'), 'INTERNALLENGTH = ' || coalesce(nullif(typlen, -1)::text, 'VARIABLE'),
                             CASE WHEN typbyval THEN 'PASSEDBYVALUE' END,
                             'ALIGNMENT = ' || CASE typalign WHEN 'c' THEN 'char' WHEN 's' THEN 'int2' WHEN 'i' THEN 'int4' ELSE 'double' END,
                             'STORAGE = ' || CASE typstorage WHEN 'p' THEN 'plain' WHEN 'e' THEN 'external' WHEN 'm' THEN 'main' ELSE 'extended' END,
                             'CATEGORY = ' || quote_literal(typcategory::text), CASE WHEN typispreferred THEN 'PREFERRED = true' END,
                             'DEFAULT = ' || quote_literal(typdefault), 'ELEMENT = ' || nullif(typelem, 0)::regtype,
                             'DELIMITER = ' || quote_literal(typdelim::text), CASE WHEN typcollation <> 0 THEN 'COLLATABLE = true' END) || ')'
            FROM pg_type t WHERE oid = w.oid AND typisdefined)
        WHEN 'pg_collation'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'PROVIDER = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
                             CASE WHEN collctype <> collcollate THEN 'LC_COLLATE = ' ELSE 'LOCALE = ' END
                             || quote_literal(coalesce(j ->> 'colllocale', j ->> 'colliculocale', collcollate::text)),
                             'LC_CTYPE = ' || quote_literal(nullif(collctype, collcollate)), 'RULES = ' || quote_literal(j ->> 'collicurules'),
                             CASE WHEN NOT collisdeterministic THEN 'DETERMINISTIC = false' END) || ')'
            FROM pg_collation l, to_jsonb(l) j WHERE oid = w.oid)
        WHEN 'pg_conversion'::regclass THEN (
            SELECT concat_ws(' ', 'FOR', quote_literal(pg_encoding_to_char(conforencoding)), 'TO', quote_literal(pg_encoding_to_char(contoencoding)),
                             'FROM', conproc)
            FROM pg_conversion WHERE oid = w.oid)
        WHEN 'pg_operator'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'FUNCTION = ' || (SELECT pronamespace::regnamespace || '.' || quote_ident(proname) FROM pg_proc WHERE oid = oprcode),
                             'LEFTARG = ' || nullif(oprleft, 0)::regtype, 'RIGHTARG = ' || nullif(oprright, 0)::regtype,
                             (SELECT format('COMMUTATOR = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = o.oprcom),
                             (SELECT format('NEGATOR = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = o.oprnegate),
                             'RESTRICT = ' || nullif(oprrest::text, '-'),
                             'JOIN = ' || nullif(oprjoin::text, '-'), CASE WHEN oprcanhash THEN 'HASHES' END, CASE WHEN oprcanmerge THEN 'MERGES' END) || ')'
            FROM pg_operator o WHERE oid = w.oid)
        WHEN 'pg_opclass'::regclass THEN (
            SELECT concat_ws(' ', CASE WHEN opcdefault THEN 'DEFAULT' END, 'FOR TYPE', opcintype::regtype,
                             'USING', (SELECT quote_ident(amname) FROM pg_am WHERE oid = opcmethod),
                             'FAMILY', (SELECT opfnamespace::regnamespace || '.' || quote_ident(opfname) FROM pg_opfamily WHERE oid = opcfamily),
                             E'AS\n   ', coalesce(nullif(concat_ws(E',\n    ', members.list, 'STORAGE ' || nullif(opckeytype, 0)::regtype), ''),
                                                  'STORAGE ' || opcintype::regtype))
            FROM pg_opclass WHERE oid = w.oid)
        WHEN 'pg_cast'::regclass THEN (
            SELECT concat_ws(' ', CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
                             CASE castcontext WHEN 'a' THEN 'AS ASSIGNMENT' WHEN 'i' THEN 'AS IMPLICIT' END)
            FROM pg_cast WHERE oid = w.oid)
        WHEN 'pg_transform'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'FROM SQL WITH FUNCTION ' || nullif(trffromsql::oid, 0)::regprocedure,
                                    'TO SQL WITH FUNCTION ' || nullif(trftosql::oid, 0)::regprocedure) || ')'
            FROM pg_transform WHERE oid = w.oid)
        WHEN 'pg_am'::regclass THEN (
            SELECT format('TYPE %s HANDLER %s', CASE amtype WHEN 'i' THEN 'INDEX' ELSE 'TABLE' END, amhandler) FROM pg_am WHERE oid = w.oid)
        WHEN 'pg_language'::regclass THEN (
            SELECT concat_ws(' ', 'HANDLER', lanplcallfoid::regproc,
                             'INLINE ' || nullif(laninline, 0)::regproc, 'VALIDATOR ' || nullif(lanvalidator, 0)::regproc)
            FROM pg_language WHERE oid = w.oid)
        WHEN 'pg_ts_parser'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'START = ' || prsstart, 'GETTOKEN = ' || prstoken, 'END = ' || prsend, 'LEXTYPES = ' || prslextype,
                             'HEADLINE = ' || nullif(prsheadline::text, '-')) || ')'
            FROM pg_ts_parser WHERE oid = w.oid)
        WHEN 'pg_ts_template'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'INIT = ' || nullif(tmplinit::text, '-'), 'LEXIZE = ' || tmpllexize) || ')' FROM pg_ts_template WHERE oid = w.oid)
        WHEN 'pg_ts_dict'::regclass THEN (
            SELECT '(' || concat_ws(', ', 'TEMPLATE = ' || (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity, dictinitoption) || ')'
            FROM pg_ts_dict WHERE oid = w.oid)
        WHEN 'pg_ts_config'::regclass THEN (
            SELECT concat_ws(E';\n', '(PARSER = ' || (pg_identify_object('pg_ts_parser'::regclass, cfgparser, 0)).identity || ')', (
                SELECT string_agg(mapping, E';\n' ORDER BY mapping COLLATE "C")
                FROM (SELECT format('ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s', w.name, alias,
                                    string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno))
                      FROM pg_ts_config_map JOIN ts_token_type(cfgparser) ON tokid = maptokentype
                      WHERE mapcfg = w.oid GROUP BY alias) each_token (mapping)))
            FROM pg_ts_config WHERE oid = w.oid)
        WHEN 'pg_event_trigger'::regclass THEN (
            SELECT concat_ws(' ', 'ON', evtevent,
                             (SELECT 'WHEN TAG IN (' || string_agg(quote_literal(tag), ', ' ORDER BY tag COLLATE "C") || ')' FROM unnest(evttags) tag),
                             'EXECUTE FUNCTION', evtfoid::regprocedure)
                   || coalesce(E';\nALTER EVENT TRIGGER ' || w.name || ' '
                               || CASE evtenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END, '')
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
        END, ''))
        || coalesce(CASE w.classid WHEN 'pg_opfamily'::regclass THEN E';\nALTER OPERATOR FAMILY ' || w.name || E' ADD\n    ' || members.list END, '') AS definition
    FROM wanted w, LATERAL (
        SELECT string_agg(member, E',\n    ' ORDER BY member COLLATE "C") AS list FROM operator_member
        WHERE refclassid = w.classid AND refobjid = w.oid AND w.classid IN ('pg_opclass'::regclass, 'pg_opfamily'::regclass)) members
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
