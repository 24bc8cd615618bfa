-- A subquery of one row: what lies under the type whose oid is {type}. Domains and arrays can be
-- stacked in any order and to any depth, so this takes them off one at a time.
--
--   base         The first type that is not a domain. It may be an array.
--   domains      The domains that lie above `base`, the outermost first.
--   modifier     The modifier that they give `base`, such as a length, or -1.
--   is_not_null  Whether any of them is NOT NULL.
--   innermost    The first type that is neither a domain nor an array.
--   arrays       How many arrays lie above `innermost`.
--   dimensions   The dimensions that domains declare for those arrays, and one for each other array.
--
-- Names are qualified, because some statements that use this run under the login's own search path.
(WITH RECURSIVE layer (depth, base, domains, modifier, is_not_null, innermost, arrays, dimensions, declared) AS (
     SELECT 0, {type}, '{}'::pg_catalog.oid[], -1, false, {type}, 0, 0, 0
     UNION ALL
     SELECT depth + 1,
            CASE WHEN is_domain AND arrays = 0 THEN typbasetype ELSE base END,
            CASE WHEN is_domain AND arrays = 0 THEN domains OPERATOR(pg_catalog.||) innermost ELSE domains END,
            CASE WHEN is_domain AND arrays = 0 THEN typtypmod ELSE modifier END,
            is_not_null OR (typnotnull AND arrays = 0),
            CASE WHEN is_domain THEN typbasetype ELSE typelem END,
            CASE WHEN is_domain THEN arrays ELSE arrays + 1 END,
            CASE WHEN is_domain THEN dimensions ELSE dimensions + greatest(declared, 1) END,
            typndims
     FROM layer,
          -- The fence keeps the planner from reading all of pg_type at each step.
          LATERAL (SELECT typtype = 'd' AS is_domain, typbasetype, typelem, typtypmod, typnotnull, typndims
                   FROM pg_catalog.pg_type
                   WHERE oid = layer.innermost
                     AND (typtype = 'd' OR typinput::pg_catalog.oid = 'pg_catalog.array_in'::pg_catalog.regproc::pg_catalog.oid)
                   OFFSET 0) wrapper)
 SELECT base, domains, modifier, is_not_null, innermost, arrays, dimensions FROM layer ORDER BY depth DESC LIMIT 1)
