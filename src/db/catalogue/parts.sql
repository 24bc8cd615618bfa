-- What belongs to a relation and has a name of its own. `keys` are columns that pg_depend may not list.
part AS NOT MATERIALIZED (
    SELECT conrelid AS relation, 'constraints' AS list, k.tableoid AS classid, k.oid, conname AS name,
           contype IN ('c', 'x') AS opens_table, conkey AS keys,
           json_build_object('kind', contype, 'key', coalesce(conkey, '{}'), 'is_valid', convalidated,
                             'is_local', conislocal AND conparentid = 0,
                             'is_deferrable', condeferrable, 'is_deferred', condeferred,
                             'is_enforced', (SELECT (SELECT conenforced FROM pg_constraint WHERE oid = k.oid) FROM older),
                             'has_period', (SELECT (SELECT conperiod FROM pg_constraint WHERE oid = k.oid) FROM older),
                             'referenced_table', (SELECT name FROM relation_name WHERE oid = confrelid)) AS details
    FROM pg_constraint k
    WHERE contype IN ('c', 'f', 'p', 'u', 'x')
      -- A key to a partitioned table has a copy for each partition.
      AND (conparentid = 0 OR conrelid <> (SELECT conrelid FROM pg_constraint WHERE oid = k.conparentid))
    UNION ALL
    SELECT indrelid, 'indexes', c.tableoid, c.oid, relname, true, indkey::int2[],
           json_build_object('is_unique', indisunique, 'is_primary', indisprimary, 'is_valid', indisvalid,
                             'has_equal_nulls', (SELECT (SELECT indnullsnotdistinct FROM pg_index WHERE indexrelid = c.oid) FROM older),
                             'is_clustered', indisclustered, 'is_replica_identity', indisreplident, 'is_attached', relispartition,
                             'parent', (SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid),
                             'constraint', (SELECT oid::int8 FROM pg_constraint
                                            WHERE conrelid = indrelid AND conindid = c.oid AND contype IN ('p', 'u', 'x')),
                             'options', coalesce(reloptions, '{}'),
                             'tablespace', (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace),
                             'statistics_targets', ARRAY(SELECT json_build_array(attnum, attstattarget) FROM pg_attribute
                                                         WHERE attrelid = c.oid AND attstattarget >= 0 ORDER BY attnum))
    -- The fence keeps the planner from reading all of pg_class for each table.
    FROM pg_index, LATERAL (SELECT tableoid, * FROM pg_class WHERE oid = indexrelid OFFSET 0) c
    UNION ALL
    SELECT tgrelid, 'triggers', t.tableoid, t.oid, tgname, true, NULL,
           json_build_object('firing', tgenabled, 'parent_firing', (SELECT tgenabled FROM pg_trigger WHERE oid = t.tgparentid))
    FROM pg_trigger t
    -- Before 15, a partition's copy of a trigger counts as internal.
    WHERE NOT tgisinternal OR (tgparentid <> 0 AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = tgconstraint AND contype <> 't'))
    UNION ALL
    SELECT ev_class, 'rules', tableoid, oid, rulename, true, NULL, json_build_object('firing', ev_enabled)
    FROM pg_rewrite WHERE ev_type <> '1'
    UNION ALL
    SELECT polrelid, 'policies', tableoid, oid, polname, true, NULL, json_build_object('is_permissive', polpermissive)
    FROM pg_policy
    UNION ALL
    SELECT stxrelid, 'statistics', tableoid, oid, stxname, true, NULL,
           json_build_object('schema', stxnamespace::regnamespace, 'target', nullif(stxstattarget, -1))
    FROM pg_statistic_ext
    UNION ALL
    SELECT prrelid, 'publications', tableoid, oid, (SELECT pubname FROM pg_publication WHERE oid = prpubid), true, NULL, '{}'
    FROM pg_publication_rel
),
-- A definition is NULL if its part has just been dropped.
part_model AS NOT MATERIALIZED (
    SELECT p.*, left(CASE
               WHEN p.opens_table AND ((p.relation IN (TABLE locked)) IS NOT FALSE
                                       OR EXISTS (SELECT FROM needs_locked WHERE classid = p.classid AND objid = p.oid)) THEN '[locked]'
               WHEN list = 'constraints' THEN pg_get_constraintdef(p.oid, is_pretty)
               WHEN list = 'indexes' THEN pg_get_indexdef(p.oid, 0, is_pretty)
               WHEN list = 'triggers' THEN pg_get_triggerdef(p.oid, is_pretty)
               WHEN list = 'rules' THEN rtrim(pg_get_ruledef(p.oid, is_pretty), ';')
               WHEN list = 'statistics' THEN pg_get_statisticsobjdef(p.oid)
               WHEN list = 'policies' THEN (
                   SELECT concat_ws(' ',
                       CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
                       'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                             WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                       (SELECT 'TO ' || nullif(string_agg(role, ', ' ORDER BY role COLLATE "C"), '-') FROM unnest(polroles::regrole[]::text[]) role),
                       'USING (' || pg_get_expr(polqual, polrelid, is_pretty) || ')',
                       'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid, is_pretty) || ')')
                   FROM pg_policy WHERE oid = p.oid)
               ELSE (SELECT (SELECT concat(' (' || (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                                                    WHERE attrelid = prrelid AND attnum = ANY (prattrs::int2[])) || ')',
                                           ' WHERE (' || pg_get_expr(prqual, prrelid, is_pretty) || ')')
                             FROM pg_publication_rel WHERE oid = p.oid) FROM older)
               END, most) AS definition,
           ARRAY(SELECT unnest(p.keys)::int4
                 UNION
                 SELECT refobjsubid FROM pg_depend
                 WHERE classid = p.classid AND objid = p.oid AND refclassid = 'pg_class'::regclass AND refobjid = p.relation) AS uses,
           (SELECT comment FROM remark WHERE classoid = p.classid AND objoid = p.oid AND objsubid = 0) AS comment
    FROM part p, printing
),
