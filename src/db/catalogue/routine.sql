-- Each wanted routine as JSON for `Routine`.
routine_model AS MATERIALIZED (
    SELECT p.oid, json_build_object(
        'name', json_build_object('schema', (SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = pronamespace),
                                  'name', quote_ident(proname)),
        'kind', prokind,
        'argument_types', oidvectortypes(proargtypes),
        'identity_arguments', pg_get_function_identity_arguments(p.oid),
        'result', pg_get_function_result(p.oid),
        'is_window', prokind = 'w',
        'default_count', pronargdefaults,
        'definition', CASE
            WHEN prokind = 'a' THEN (
                SELECT format(E'CREATE AGGREGATE %s.%I(%s) (\n    %s\n)', pronamespace::regnamespace, proname,
                              CASE pronargs WHEN 0 THEN '*' ELSE pg_get_function_arguments(p.oid) END,
                              concat_ws(E',\n    ',
                    'SFUNC = ' || aggtransfn,
                    'STYPE = ' || format_type(aggtranstype, NULL),
                    'SSPACE = ' || nullif(aggtransspace, 0),
                    'INITCOND = ' || quote_literal(agginitval),
                    'FINALFUNC = ' || nullif(aggfinalfn::oid, 0)::regproc,
                    CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
                    'FINALFUNC_MODIFY = ' || (modes ->> nullif(aggfinalmodify::text, usual_mode)),
                    'COMBINEFUNC = ' || nullif(aggcombinefn::oid, 0)::regproc,
                    'SERIALFUNC = ' || nullif(aggserialfn::oid, 0)::regproc,
                    'DESERIALFUNC = ' || nullif(aggdeserialfn::oid, 0)::regproc,
                    'MSFUNC = ' || nullif(aggmtransfn::oid, 0)::regproc,
                    'MINVFUNC = ' || nullif(aggminvtransfn::oid, 0)::regproc,
                    'MSTYPE = ' || format_type(nullif(aggmtranstype, 0), NULL),
                    'MSSPACE = ' || nullif(aggmtransspace, 0),
                    'MINITCOND = ' || quote_literal(aggminitval),
                    'MFINALFUNC = ' || nullif(aggmfinalfn::oid, 0)::regproc,
                    CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
                    'MFINALFUNC_MODIFY = ' || (modes ->> nullif(aggmfinalmodify::text, usual_mode)),
                    (SELECT format('SORTOP = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = aggsortop),
                    CASE proparallel WHEN 's' THEN 'PARALLEL = SAFE' WHEN 'r' THEN 'PARALLEL = RESTRICTED' END,
                    CASE aggkind WHEN 'h' THEN 'HYPOTHETICAL' END))
                FROM pg_aggregate,
                     LATERAL (SELECT '{"r": "READ_ONLY", "s": "SHAREABLE", "w": "READ_WRITE"}'::json AS modes,
                                     CASE aggkind WHEN 'n' THEN 'r' ELSE 'w' END AS usual_mode) final_function
                WHERE aggfnoid = p.oid)
            -- Only a parsed body or a default opens the relations that it names.
            WHEN (prosrc = '' OR pronargdefaults > 0)
             AND EXISTS (SELECT FROM needs_locked WHERE classid = p.tableoid AND objid = p.oid) THEN '[locked]'
            -- It ends in one line break. rtrim() would take twelve bytes of memory for each character.
            ELSE left(pg_get_functiondef(p.oid), -1) END,
        'comment', (SELECT comment FROM remark WHERE classoid = p.tableoid AND objoid = p.oid)) AS model
    -- The fence keeps the planner from reading all of pg_proc.
    FROM wanted w, LATERAL (SELECT tableoid, * FROM pg_proc WHERE oid = w.oid OFFSET 0) p
    WHERE w.classid = 'pg_proc'::regclass
),
