-- Gives each user's object as [oid, kind, name, table, digests, null], and at most $1 of them. The digests are
-- made from the catalogue's own columns. That prints no SQL and takes no lock, so it never waits. There is one
-- for each `Part`.
WITH schema AS MATERIALIZED (
    SELECT oid, quote_ident(nspname) || '.' AS prefix FROM pg_namespace WHERE {is_user_schema(nspname)}
),
relation AS MATERIALIZED (
    SELECT c.oid, relkind, prefix || quote_ident(relname) AS name, relam,
           hashtext(concat_ws(' ', reloptions, relpersistence, reltablespace, relam, relispartition)) AS options,
           relrowsecurity::int4 + 2 * relforcerowsecurity::int4 AS security
    FROM pg_class c JOIN schema ON schema.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm', 'v', 'f', 'i', 'I') AND NOT {is_private(relname)}
),
part (relation, number, digest) AS (
    SELECT attrelid, 0, hashtext(concat_ws(' ', attnum, attname, atttypid, atttypmod, attnotnull, attcollation, attstattarget))
    FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT adrelid, 0, hashtext(adnum || adbin::text) FROM pg_attrdef
    UNION ALL
    -- From 18, NOT NULL is a constraint too, and the column's digest has that already.
    SELECT conrelid, 1, hashtext(concat_ws(' ', conname, contype, conkey, confrelid, confkey, confdeltype, confupdtype, convalidated, conbin))
    FROM pg_constraint WHERE conrelid >= 16384 AND contype <> 'n'
    UNION ALL
    SELECT tgrelid, 2, hashtext(concat_ws(' ', tgname, tgfoid, tgtype, tgenabled, tgattr, tgargs, tgqual)) FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL
    SELECT polrelid, 3, hashtext(concat_ws(' ', polname, polcmd, polpermissive, polroles, polqual, polwithcheck)) FROM pg_policy
    UNION ALL
    SELECT stxrelid, 4, hashtext(concat_ws(' ', stxkeys, stxkind)) FROM pg_statistic_ext
    UNION ALL
    SELECT ev_class, 5, hashtext(ev_action::text) FROM pg_rewrite WHERE ev_class >= 16384
),
digested AS (
    SELECT relation, sum(digest) FILTER (WHERE number = 0) AS columns, sum(digest) FILTER (WHERE number = 1) AS constraints,
           sum(digest) FILTER (WHERE number = 2) AS triggers, sum(digest) FILTER (WHERE number = 3) AS policies,
           sum(digest) FILTER (WHERE number = 4) AS statistics, sum(digest) FILTER (WHERE number = 5) AS definition
    FROM part GROUP BY relation
),
object (oid, kind, name, table_oid, digests) AS (
    SELECT oid, CASE relkind WHEN 'v' THEN 'View' WHEN 'm' THEN 'MaterializedView' ELSE 'Table' END, name, oid,
           ARRAY[coalesce(columns, 0), coalesce(constraints, 0), coalesce(triggers, 0), coalesce(policies, 0) + security,
                 coalesce(statistics, 0) + options, coalesce(definition, 0)]
    FROM relation LEFT JOIN digested ON relation = oid WHERE relkind NOT IN ('i', 'I')
    UNION ALL
    -- An index that is not valid serves no query, so it counts from when its build has ended.
    SELECT r.oid, 'Index', r.name, indrelid,
           ARRAY[0, 0, 0, 0, r.options, hashtext(concat_ws(' ', r.relam, indkey, indclass, indoption, indisunique, indexprs, indpred))]
    FROM pg_index JOIN relation r ON r.oid = indexrelid JOIN relation t ON t.oid = indrelid WHERE indisvalid
    UNION ALL
    SELECT p.oid, 'Function', format('%s%I(%s)', prefix, proname, oidvectortypes(proargtypes)), 0,
           ARRAY[0, 0, 0, 0, hashtext(concat_ws(' ', provolatile, proparallel, proisstrict, prosecdef, procost, prorows, proconfig)),
                 -- Only a body in standard SQL leaves `prosrc` empty, and before 14 there is no column for one.
                 hashtext(CASE prosrc WHEN '' THEN to_jsonb(p) ->> 'prosqlbody' ELSE prosrc END || prorettype)]
    FROM pg_proc p JOIN schema ON schema.oid = pronamespace
    WHERE p.oid >= 16384 AND NOT {is_private(proname)}
      AND p.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_extension'::regclass AND deptype = 'e')
    UNION ALL
    SELECT oid, 'Extension', quote_ident(extname), 0, ARRAY[0, 0, 0, 0, 0, hashtext(extversion)] FROM pg_extension
)
SELECT coalesce(json_agg(json_build_array(oid::int8, kind, name, table_oid::int8, array_replace(digests, NULL, 0::int8), NULL)), '[]')::text AS packed
FROM (TABLE object LIMIT $1) o
