-- Lists what needs each of these objects, and what needs that in turn. $1 and $2 are their classids and oids.
--
-- Each OFFSET 0 is a planner fence, which keeps a LATERAL subquery a look-up by index for each row.
WITH RECURSIVE {dependency_edges},
-- Some objects are only a part of another: an array of its element, an index of its constraint, a member of its extension or
-- operator family. An identity's sequence is listed by itself.
holder AS NOT MATERIALIZED (
    SELECT classid, objid, refclassid, refobjid, deptype FROM pg_depend
    WHERE objsubid = 0 AND refobjsubid = 0 AND classid <> 'pg_attrdef'::regclass
      AND (deptype IN ('i', 'e', 'P') OR (deptype = 'a' AND refclassid = 'pg_opfamily'::regclass AND classid <> 'pg_opclass'::regclass))
),
reached (classid, objid) AS (
    SELECT * FROM unnest($1::oid[], $2::oid[])
    UNION
    SELECT next.* FROM reached r, LATERAL (
        SELECT classid, objid FROM edge WHERE refclassid = r.classid AND refobjid = r.objid
          -- This leaves out a table's TOAST table.
          AND NOT (deptype = 'i' AND classid = refclassid AND classid = 'pg_class'::regclass AND refobjsubid = 0)
        UNION ALL
        SELECT refclassid, refobjid FROM holder WHERE classid = r.classid AND objid = r.objid AND deptype <> 'e' OFFSET 0) next
),
link AS MATERIALIZED (
    SELECT e.* FROM reached r, LATERAL (SELECT * FROM edge WHERE refclassid = r.classid AND refobjid = r.objid OFFSET 0) e
    WHERE deptype NOT IN ('S', 'e') AND (deptype <> 'i' OR refobjsubid > 0)
),
-- This climbs from each end of a link to whatever holds it.
climb (classid, objid, objsubid, at_class, at_oid, height) AS (
    SELECT classid, objid, objsubid, classid, objid, 0
    FROM (SELECT classid, objid, objsubid FROM link UNION SELECT refclassid, refobjid, refobjsubid FROM link) each_end
    UNION ALL
    SELECT classid, objid, objsubid, up.*, height + 1
    FROM climb, LATERAL (SELECT refclassid, refobjid FROM holder WHERE classid = at_class AND objid = at_oid AND deptype <> 'P' LIMIT 1) up
    WHERE height < 8
),
place AS MATERIALIZED (
    SELECT top.classid, top.objid, top.objsubid, json_build_array(json_build_array(own.classid::int8, own.oid::int8), own.piece, own.name) AS place,
           concat(own.classid, ' ', own.oid, ' ', own.piece, ' ', own.name) AS identity
    FROM (SELECT DISTINCT ON (1, 2, 3) * FROM climb ORDER BY 1, 2, 3, height DESC) top,
         LATERAL (SELECT * FROM (
            SELECT 1, 'pg_class'::regclass::oid, indrelid, 'index', (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid)
            FROM pg_index WHERE at_class = 'pg_class'::regclass AND indexrelid = at_oid
            UNION ALL
            -- A view's columns come and go with the view.
            SELECT 1, 'pg_class'::regclass, attrelid, CASE at_class WHEN 'pg_attrdef'::regclass THEN 'default' ELSE 'column' END, quote_ident(attname)
            FROM pg_attribute WHERE top.objsubid > 0 AND height = 0 AND attrelid = at_oid AND attnum = top.objsubid
              AND (at_class = 'pg_attrdef'::regclass OR (SELECT relkind NOT IN ('v', 'm') FROM pg_class WHERE oid = at_oid))
            UNION ALL
            SELECT 1, CASE conrelid WHEN 0 THEN 'pg_type'::regclass ELSE 'pg_class'::regclass END, greatest(conrelid, contypid),
                   CASE contype WHEN 'n' THEN 'notnull' ELSE 'constraint' END, quote_ident(conname)
            FROM pg_constraint WHERE at_class = tableoid AND oid = at_oid
            UNION ALL SELECT 1, 'pg_class'::regclass, tgrelid, 'trigger', quote_ident(tgname) FROM pg_trigger WHERE at_class = tableoid AND oid = at_oid
            UNION ALL SELECT 1, 'pg_class'::regclass, polrelid, 'policy', quote_ident(polname) FROM pg_policy WHERE at_class = tableoid AND oid = at_oid
            UNION ALL SELECT 1, 'pg_class'::regclass, ev_class, 'rule', quote_ident(rulename) FROM pg_rewrite WHERE at_class = tableoid AND oid = at_oid
            UNION ALL SELECT 1, 'pg_class'::regclass, stxrelid, 'statistics', stxnamespace::regnamespace || '.' || quote_ident(stxname)
                      FROM pg_statistic_ext WHERE at_class = tableoid AND oid = at_oid
            UNION ALL SELECT 1, 'pg_class'::regclass, prrelid, 'publication', (SELECT quote_ident(pubname) FROM pg_publication WHERE oid = prpubid)
                      FROM pg_publication_rel WHERE at_class = tableoid AND oid = at_oid
            -- This goes by way of pg_depend, since pg_publication_namespace does not exist before PostgreSQL 15.
            UNION ALL SELECT 1, refclassid, refobjid, NULL, NULL FROM pg_depend
                      WHERE at_class = to_regclass('pg_publication_namespace') AND classid = at_class AND objid = at_oid
                        AND refclassid = 'pg_publication'::regclass
            UNION ALL SELECT 2, at_class, at_oid, NULL, NULL) each_kind (rank, classid, oid, piece, name)
         ORDER BY rank LIMIT 1) own
    WHERE own.piece IS DISTINCT FROM 'notnull'
)
-- The two ends of a link meet by grouping, since a join could be planned as a loop.
SELECT (array_agg(place) FILTER (WHERE is_user))[1] AS user, (array_agg(place) FILTER (WHERE NOT is_user))[1] AS needed, bool_or(is_copy) AS is_copy
FROM (SELECT number, is_user, is_copy, first_value(place) OVER same AS place, first_value(identity) OVER same AS identity
      FROM (SELECT classid, objid, objsubid, NULL::int8 AS number, NULL::bool AS is_user, NULL::bool AS is_copy, place, identity FROM place
            UNION ALL
            SELECT each_end.*, NULL, NULL
            FROM (SELECT *, row_number() OVER () AS number FROM link) l,
                 LATERAL (VALUES (classid, objid, objsubid, number, true, deptype = 'P'),
                                 (refclassid, refobjid, refobjsubid, number, false, false)) each_end) each_row
      WINDOW same AS (PARTITION BY classid, objid, objsubid ORDER BY number NULLS FIRST)) placed
WHERE number IS NOT NULL
GROUP BY number HAVING count(DISTINCT identity) = 2
