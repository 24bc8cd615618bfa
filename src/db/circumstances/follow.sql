-- From the names in a statement, through views and functions, to the tables whose policies apply.
-- Postgres does not record what a function reads, so that is guessed from the words of its body.
WITH RECURSIVE root AS (
    SELECT oid, false AS is_function, relname AS name, relnamespace AS namespace,
           pg_catalog.pg_table_is_visible(oid) AS is_visible
    FROM pg_catalog.pg_class WHERE relname = ANY (%1$L) AND (relrowsecurity OR relkind = 'v')
    UNION ALL
    SELECT oid, true, proname, pronamespace, pg_catalog.pg_function_is_visible(oid)
    FROM pg_catalog.pg_proc WHERE proname = ANY (%1$L) AND oid >= '16384'
),
-- Below a view, policies apply to its owner. Functions still run as whoever reads the view.
reached(root, from_function, oid, is_function, reader, caller, is_guess) AS (
    SELECT oid, is_function, oid, is_function, current_user, current_user, false FROM root
    UNION
    SELECT root, from_function, next.* FROM reached r, LATERAL (
        SELECT refobjid, refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass::pg_catalog.oid,
               CASE WHEN pg_catalog.concat(v.reloptions) ~* 'security_invoker=(t|y|on|1)' THEN caller
                    ELSE pg_catalog.pg_get_userbyid(v.relowner) END,
               caller, is_guess
        FROM pg_catalog.pg_class v
        JOIN pg_catalog.pg_rewrite w ON w.ev_class = v.oid AND w.ev_type = '1'
        JOIN pg_catalog.pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid AND d.refobjid <> v.oid
        WHERE NOT r.is_function AND v.oid = r.oid AND v.relkind = 'v'
        UNION ALL
        SELECT named.*, runner, runner, true
        FROM pg_catalog.pg_proc p, LATERAL (
                 -- The fence keeps the planner from splitting the body again for each use of its words.
                 SELECT CASE WHEN prosecdef THEN pg_catalog.pg_get_userbyid(proowner) ELSE caller END,
                        pg_catalog.regexp_split_to_array(pg_catalog.concat_ws(' ', prosrc, pg_catalog.lower(prosrc)),
                                                         '\W+')::pg_catalog.name[]
                 OFFSET 0) body(runner, words), LATERAL (
                 SELECT oid, false FROM pg_catalog.pg_class WHERE relname = ANY (words) AND (relrowsecurity OR relkind = 'v')
                 UNION ALL
                 SELECT oid, true FROM pg_catalog.pg_proc WHERE proname = ANY (words) AND oid >= '16384'
                 UNION ALL
                 SELECT refobjid, refclassid = p.tableoid FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid) named
        WHERE r.is_function AND p.oid = r.oid
    ) next
)
SELECT pg_catalog.encode(pg_catalog.convert_to(pg_catalog.json_agg(one)::pg_catalog.text, 'UTF8'), 'hex') AS found
FROM (SELECT DISTINCT t.name AS table, r.is_guess, root.name, root.is_function, root.is_visible,
             (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = root.namespace) AS schema
      FROM reached r
      JOIN root ON root.oid = r.root AND root.is_function = r.from_function,
      -- The fence keeps the planner from reading all of pg_class.
      LATERAL (SELECT pg_catalog.concat(relnamespace::pg_catalog.regnamespace, '.', pg_catalog.quote_ident(relname)) AS name
               FROM pg_catalog.pg_class
               WHERE NOT r.is_function AND oid = r.oid AND relrowsecurity
                 AND (relforcerowsecurity OR NOT pg_catalog.pg_has_role(reader, relowner, 'USAGE'))
                 AND NOT (SELECT rolsuper OR rolbypassrls FROM pg_catalog.pg_roles WHERE rolname = reader)
               OFFSET 0) t
      ORDER BY is_guess, 1
      LIMIT 500) one
