-- The views, generated columns and functions that the login can see, and that may say with a CASE what
-- the codes in {relation} mean. It gives JSON for `meanings::Sources`, and needs `locked` and `needs_locked`.
(WITH {visible_routine},
 own AS (SELECT relname, rtrim(lower(relname), 's') AS stem FROM pg_class WHERE oid = {relation}),
 dependent AS MATERIALIZED (
     SELECT DISTINCT classid, objid FROM pg_depend d
     WHERE refclassid = 'pg_class'::regclass AND refobjid = {relation}
       AND classid IN ('pg_rewrite'::regclass, 'pg_attrdef'::regclass, 'pg_proc'::regclass)
       AND NOT EXISTS (SELECT FROM needs_locked n WHERE (n.classid, n.objid) = (d.classid, d.objid))
       AND {relation} NOT IN (TABLE locked)
 ),
 -- A function of one argument may name a code. These are the ones that the dependent objects call.
 called AS MATERIALIZED (
     SELECT objid, refobjid
     FROM dependent e, LATERAL (SELECT refobjid FROM pg_depend
                                WHERE (classid, objid) = (e.classid, e.objid) AND refclassid = 'pg_proc'::regclass OFFSET 0) d
 )
 SELECT coalesce(json_agg(source), '[]')
 FROM ((SELECT 'view' AS kind, oid::regclass::text AS name, NULL::name AS function, NULL::text AS argument,
               left(pg_get_viewdef(oid), 100000) AS sql
        FROM dependent e,
             LATERAL (SELECT v.oid FROM pg_rewrite r JOIN pg_class v ON v.oid = r.ev_class
                      WHERE r.oid = e.objid AND e.classid = r.tableoid AND ev_type = '1' AND v.oid <> {relation}
                        AND has_schema_privilege(v.relnamespace, 'USAGE') AND has_table_privilege(v.oid, 'SELECT')
                        AND v.oid NOT IN (TABLE locked)
                        AND (strpos(ev_action::text, '{CASE') > 0 OR r.oid IN (SELECT objid FROM called))
                      OFFSET 0) v
        LIMIT 10)
       UNION ALL
       SELECT 'generated column', quote_ident(attname), NULL, NULL, left(pg_get_expr(adbin, adrelid), 100000)
       FROM pg_attribute JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
       WHERE attrelid = {relation} AND attgenerated <> '' AND {can_read_column(attrelid, attnum)}
         AND d.oid IN (SELECT objid FROM dependent)
       UNION ALL
       (SELECT 'function', pronamespace::regnamespace || '.' || quote_ident(proname), proname,
               CASE WHEN pronargs = 1 THEN coalesce(proargnames[1], '') END,
               left(CASE prosrc WHEN '' THEN pg_get_functiondef(p.oid) ELSE prosrc END, 100000)
        FROM visible_routine p, own
        WHERE p.oid >= 16384 AND prokind IN ('f', 'p') AND probin IS NULL
          -- A BEGIN ATOMIC body is kept as a tree, and printing it opens the tables that it reads.
          AND CASE WHEN prosrc = '' THEN NOT EXISTS (TABLE locked) ELSE prosrc ~* 'case' END
          AND (strpos(lower(prosrc), lower(relname)) > 0 OR p.oid IN (SELECT objid FROM dependent)
               OR pronargs = 1 AND (strpos(lower(proname), stem) > 0 OR p.oid IN (SELECT refobjid FROM called)))
        LIMIT 10)) source)
