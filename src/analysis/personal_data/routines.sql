-- The routines that a caller, a view or another routine can call. $1 is the schema to search, or NULL. An extension's
-- routines count only if they run with their owner's rights and have a body to read.
SELECT to_json(p.oid::int8) AS oid, p.oid::regprocedure::text AS signature, nspname::text AS schema, proname::text AS name,
       prosecdef AS is_definer, $1::text IS NULL OR {means_schema($1, nspname)} AS is_in_scope,
       CASE WHEN lanname IN ('sql', 'plpgsql') THEN octet_length(prosrc) END AS body_bytes,
       lanname IN ('c', 'internal') AS is_compiled,
       CASE WHEN prorettype IN ('void'::regtype, 'bool'::regtype) THEN 'nothing'
            WHEN typcategory IN ('N', 'D', 'T') OR prorettype = 'uuid'::regtype THEN 'scalar'
            ELSE 'anything' END AS returns,
       coalesce(uses.relations, '[]') AS relations, coalesce(uses.routines, '[]') AS routines
FROM pg_proc p
JOIN pg_namespace n ON n.oid = pronamespace
JOIN pg_language l ON l.oid = prolang
JOIN pg_type t ON t.oid = prorettype
-- Postgres records what a BEGIN ATOMIC body uses, and what an aggregate is made of.
LEFT JOIN (SELECT objid, bool_or(deptype = 'e') AS is_of_extension,
                  json_agg(DISTINCT refobjid::int8) FILTER (WHERE refclassid = 'pg_class'::regclass) AS relations,
                  json_agg(DISTINCT refobjid::int8) FILTER (WHERE refclassid = 'pg_proc'::regclass) AS routines
           FROM pg_depend WHERE classid = 'pg_proc'::regclass GROUP BY objid) uses ON objid = p.oid
WHERE {is_user_schema(nspname)} AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
  AND (is_of_extension IS NOT TRUE OR prosecdef AND lanname IN ('sql', 'plpgsql'))
ORDER BY 2
