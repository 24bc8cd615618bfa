-- The wanted tables and views. The fence keeps the planner from reading all of pg_class for one page of
-- objects.
own_relation AS MATERIALIZED (
    SELECT w.kind, w.name, c.*
    FROM wanted w, LATERAL (SELECT oid, relname, relkind, relpersistence, reloftype, relispartition, relpartbound, relam, reloptions,
                                   reltoastrelid, reltablespace, relrowsecurity, relforcerowsecurity, relreplident,
                                   (oid IN (TABLE locked)) IS NOT FALSE AS is_locked
                            FROM pg_class WHERE oid = w.oid OFFSET 0) c
    WHERE w.relkind <> 'S'
),
-- The entries of each, in four parts: the relation itself, its columns, their comments and labels, and what
-- belongs to it and has a name.
relation_entry (oid, part_kind, part, aspect, definition) AS NOT MATERIALIZED (
    SELECT c.oid, NULL::text, NULL::text, e.*
    FROM own_relation c, printing, LATERAL (VALUES
        ('definition', concat_ws(' ',
            'CREATE', CASE c.relpersistence WHEN 'u' THEN 'UNLOGGED' END, upper(c.kind COLLATE "C"), c.name,
            'OF ' || format_type(nullif(c.reloftype, 0), NULL),
            (SELECT format(CASE WHEN c.relispartition THEN 'PARTITION OF %s' ELSE 'INHERITS (%s)' END,
                           string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno))
             FROM pg_inherits WHERE inhrelid = c.oid HAVING count(*) > 0),
            pg_get_expr(c.relpartbound, 0),
            'PARTITION BY ' || {partition_key(c)},
            (SELECT 'USING ' || quote_ident(amname) FROM pg_am WHERE oid = c.relam AND (amname <> 'heap' OR c.relkind = 'p')),
            (SELECT 'WITH (' || string_agg(setting, ', ' ORDER BY setting COLLATE "C") || ')'
             FROM unnest(c.reloptions || ARRAY(SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)) setting),
            (SELECT 'TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
            (SELECT concat_ws(' ', 'SERVER', quote_ident(srvname), {options_clause(ftoptions)})
             FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid AND c.relkind = 'f'),
            E'AS\n' || {view_query(c)})),
        ('row security', nullif(concat_ws(', ', CASE WHEN c.relrowsecurity THEN 'ENABLE ROW LEVEL SECURITY' END,
                                                CASE WHEN c.relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END), '')),
        ('replica identity', CASE WHEN c.relkind IN ('r', 'p') THEN CASE c.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END END),
        -- Where a child has what it inherits depends on when its parent got it.
        ('column order', (SELECT json_agg(quote_ident(attname) ORDER BY attnum)::text FROM pg_attribute
                          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND (attislocal OR c.relispartition)
                            AND c.relkind NOT IN ('v', 'm')))) e
    UNION ALL
    SELECT c.oid, 'column', quote_ident(a.attname), e.*
    FROM own_relation c, older, oldest,
         -- The fence keeps the planner from reading all of pg_attribute for one page of objects.
         LATERAL (SELECT attrelid, attnum, attname, atttypid, atttypmod, attlen, attcollation, attnotnull, atthasdef, attgenerated,
                         attidentity, attislocal, attstorage, attstattarget, attoptions, attfdwoptions, attcompression
                  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) a,
         LATERAL (VALUES
        -- A view's columns follow from its query.
        ('definition', CASE WHEN c.relkind NOT IN ('v', 'm') THEN concat_ws(' ',
            format_type(a.atttypid, a.atttypmod),
            CASE WHEN a.attcollation <> 0 THEN (SELECT 'COLLATE ' || name FROM collation_name WHERE oid = a.attcollation
                                                AND oid <> (SELECT typcollation FROM pg_type WHERE oid = a.atttypid)) END,
            CASE WHEN a.attnotnull THEN coalesce(
                (SELECT concat_ws(' ',
                            CASE WHEN version < 18 THEN NULL
                                 WHEN NOT conislocal AND NOT c.relispartition THEN 'inherited'
                                 WHEN conname::text <> concat(c.relname, '_', a.attname, '_not_null') THEN 'CONSTRAINT ' || quote_ident(conname) END,
                            'NOT NULL', CASE WHEN connoinherit THEN 'NO INHERIT' END, CASE WHEN NOT convalidated THEN 'NOT VALID' END)
                 FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND conkey[1] = a.attnum), 'NOT NULL') END,
            CASE WHEN a.atthasdef THEN format(CASE a.attgenerated WHEN '' THEN 'DEFAULT %s' WHEN 's' THEN 'GENERATED ALWAYS AS (%s) STORED'
                                                                  ELSE 'GENERATED ALWAYS AS (%s) VIRTUAL' END, {column_expression(a)}) END,
            -- From 17 on, a partition shows its parent's.
            CASE WHEN NOT c.relispartition THEN CASE a.attidentity WHEN 'a' THEN 'GENERATED ALWAYS AS IDENTITY'
                                                                   WHEN 'd' THEN 'GENERATED BY DEFAULT AS IDENTITY' END END,
            CASE WHEN NOT a.attislocal AND NOT c.relispartition THEN '(inherited)' END) END),
        ('settings', nullif(concat_ws(', ',
            CASE WHEN a.atthasdef AND c.relkind = 'v' THEN 'DEFAULT ' || {column_expression(a)} END,
            CASE WHEN a.attlen = -1 AND c.relkind <> 'v' AND a.attstorage <> (SELECT typstorage FROM pg_type WHERE oid = a.atttypid)
                 THEN 'STORAGE ' || CASE a.attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END,
            CASE a.attcompression WHEN 'p' THEN 'COMPRESSION pglz' WHEN 'l' THEN 'COMPRESSION lz4' END,
            'STATISTICS ' || nullif(a.attstattarget, -1),
            CASE WHEN a.attoptions IS NOT NULL THEN (SELECT string_agg(setting, ', ' ORDER BY setting COLLATE "C") FROM unnest({column_options(a)}) setting) END,
            CASE WHEN a.attfdwoptions IS NOT NULL THEN {options_clause(a.attfdwoptions)} END), ''))) e
    UNION ALL
    SELECT c.oid, 'column', (SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = c.oid AND attnum = r.attnum), r.aspect, r.text
    FROM own_relation c, LATERAL (
        SELECT objsubid, 'comment', description FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid > 0
        UNION ALL
        SELECT objsubid, 'label of ' || provider, label FROM pg_seclabel WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid > 0
        UNION ALL
        SELECT conkey[1], 'comment on NOT NULL', obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n') r (attnum, aspect, text)
    UNION ALL
    SELECT c.oid,
           CASE WHEN p.list = 'constraints' OR is_of_key THEN 'constraint' WHEN p.list = 'indexes' THEN 'index'
                WHEN p.list = 'policies' THEN 'policy' WHEN p.list = 'statistics' THEN 'statistics' ELSE rtrim(p.list, 's') END,
           concat(p.details ->> 'schema' || '.', quote_ident(p.name)), e.*
    FROM own_relation c,
         -- The fence keeps the planner from printing each definition again for every use.
         LATERAL (SELECT list, oid, name, definition, comment, details::jsonb FROM part_model WHERE relation = c.oid OFFSET 0) p,
         LATERAL (SELECT p.details ->> 'constraint' IS NOT NULL AS is_of_key, p.details ->> 'parent_firing' AS parent_firing) sort,
         LATERAL (VALUES
        ('definition', CASE WHEN is_of_key OR parent_firing IS NOT NULL THEN NULL
                            WHEN p.list = 'publications' THEN 'TABLE ' || c.name || p.definition ELSE p.definition END),
        (CASE WHEN is_of_key THEN 'comment on its index' ELSE 'comment' END, p.comment),
        ('owner', CASE p.list WHEN 'statistics' THEN (SELECT {stated_owner(stxowner)} FROM pg_statistic_ext WHERE oid = p.oid) END),
        ('settings', nullif(concat_ws(', ',
            CASE nullif(p.details ->> 'firing', coalesce(parent_firing, 'O'))
                WHEN 'O' THEN 'ENABLE' WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END,
            'STATISTICS ' || (p.details ->> 'target'),
            CASE p.list WHEN 'indexes' THEN nullif(concat_ws(', ',
                (SELECT string_agg(setting, ', ' ORDER BY setting COLLATE "C") FROM jsonb_array_elements_text(p.details -> 'options') setting
                 WHERE is_of_key),
                'TABLESPACE ' || (p.details ->> 'tablespace'),
                (SELECT string_agg(format('COLUMN %s STATISTICS %s', target ->> 0, target ->> 1), ', ')
                 FROM jsonb_array_elements(p.details -> 'statistics_targets') target),
                CASE WHEN (p.details -> 'is_clustered')::bool THEN 'CLUSTER' END,
                CASE WHEN (p.details -> 'is_replica_identity')::bool THEN 'REPLICA IDENTITY' END,
                (SELECT 'ATTACHED TO ' || inhparent::regclass FROM pg_inherits WHERE inhrelid = p.oid),
                {extensions_clause('pg_class'::regclass, p.oid)}), '')
                        WHEN 'triggers' THEN {extensions_clause('pg_trigger'::regclass, p.oid)} END), ''))) e
    -- pg_dump leaves out what a parent passes on, and what a failed CREATE INDEX CONCURRENTLY left.
    WHERE CASE p.list WHEN 'constraints' THEN (p.details -> 'is_local')::bool OR p.details ->> 'kind' NOT IN ('c', 'f')
                      WHEN 'indexes' THEN (p.details -> 'is_valid')::bool OR c.relkind = 'p' ELSE true END
),
