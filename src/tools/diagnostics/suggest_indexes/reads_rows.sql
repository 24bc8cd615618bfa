-- One function that the planner could run for a statement, and that may read rows.
-- $1 the statement's words, as a JSON array. $2 its text.
WITH RECURSIVE
-- `kind` is 'f' for a function, 'r' for a relation and 't' for the statement. `is_run` is true for
-- what is part of a function that the planner runs. Otherwise it runs only the functions that are
-- not volatile and give one value, and it may put the body of any function in SQL in its place.
reached (kind, oid, is_run) AS (
    SELECT 't', 0::oid, false
    UNION
    SELECT next.kind, next.oid, reached.is_run OR coalesce(f.provolatile <> 'v' AND NOT f.proretset, false)
    FROM reached,
    LATERAL (SELECT CASE WHEN reached.kind = 't' THEN $2::text
                         ELSE (SELECT pg_get_functiondef(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
                               WHERE reached.kind = 'f' AND p.oid = reached.oid AND p.prokind = 'f'
                                 AND p.pronamespace <> 'pg_catalog'::regnamespace
                                 AND (l.lanname = 'sql' OR reached.is_run AND l.lanname = 'plpgsql')) END AS text
             OFFSET 0) source,
    LATERAL (SELECT CASE WHEN reached.kind = 't' THEN ARRAY(SELECT json_array_elements_text($1::json))
                         ELSE ARRAY(SELECT lower(word[1]) FROM regexp_matches(source.text, '[\w$]+', 'g') word
                                    UNION SELECT word[1] FROM regexp_matches(source.text, '"([^"]+)"', 'g') word) END::name[] AS words
             OFFSET 0) said,
    LATERAL (
        SELECT 'f', oid FROM pg_proc WHERE proname = ANY (said.words)
        UNION ALL
        SELECT 'r', oid FROM pg_class WHERE relname = ANY (said.words) AND (relkind = 'v' OR relrowsecurity)
        UNION ALL
        -- IN, BETWEEN, LIKE and the like use an operator without naming it.
        SELECT 'f', o.oprcode::oid FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
        WHERE source.text IS NOT NULL AND p.pronamespace <> 'pg_catalog'::regnamespace
          AND (strpos(source.text, o.oprname) > 0 OR o.oprname::text ~ '^(=|<>|[<>]=?|!?~~?\*?)$')
        UNION ALL
        SELECT 'f', p.oid FROM pg_cast c JOIN pg_proc p ON p.oid = c.castfunc
        WHERE reached.kind = 't' AND p.pronamespace <> 'pg_catalog'::regnamespace
        UNION ALL
        -- Stored trees can be read while their tables are locked. A policy's stable functions are
        -- left out: no caller can build on what they give, and it never stands in a plan.
        SELECT CASE ref[1] WHEN 'relid' THEN 'r' ELSE 'f' END, ref[2]::oid
        FROM (SELECT ev_action::text, false FROM pg_rewrite WHERE reached.kind = 'r' AND ev_class = reached.oid AND ev_type = '1'
              UNION ALL
              SELECT polqual::text, true FROM pg_policy WHERE reached.kind = 'r' AND polrelid = reached.oid
              UNION ALL
              SELECT c.conbin::text, false FROM pg_type t JOIN pg_constraint c ON c.contypid IN (t.oid, t.typelem)
              WHERE t.typname = ANY (said.words) AND c.contypid <> 0) stored (tree, is_policy),
             regexp_matches(tree, ':(relid|funcid|opfuncid) (\d+)', 'g') ref
        WHERE NOT is_policy OR EXISTS (SELECT FROM pg_proc WHERE ref[1] <> 'relid' AND oid = ref[2]::oid AND provolatile = 'i')
    ) next (kind, oid)
    LEFT JOIN pg_proc f ON next.kind = 'f' AND f.oid = next.oid
)
SELECT format('%I.%I()', n.nspname, p.proname) AS name
FROM reached
JOIN pg_proc p ON p.oid = reached.oid
JOIN pg_namespace n ON n.oid = p.pronamespace
JOIN pg_language l ON l.oid = p.prolang
WHERE reached.kind = 'f' AND reached.is_run AND p.prokind = 'f'
  AND CASE WHEN n.nspname = 'pg_catalog' AND p.oid < 16384
           THEN p.proname ~ '^((table|query|cursor|schema|database)_to_xml|ts_(stat|rewrite)$|lo_|loread$|pg_read_|pg_stat_get_(backend_)?activity$)'
           -- Postgres takes an extension's word that a function is immutable, and so do we.
           WHEN l.lanname IN ('c', 'internal')
           THEN p.provolatile <> 'i' AND coalesce(p.probin, '') !~ '/(citext|hstore|intarray|_int|ltree|pg_trgm|pgcrypto|unaccent|uuid-ossp|vector)$'
           WHEN l.lanname IN ('sql', 'plpgsql')
           -- FROM also stands in `extract` and `substring`, so a relation must be named too.
           THEN (SELECT body ~* '\m(execute|fetch)\M'
                        OR body ~* '\m(from|table|copy)\M'
                           AND EXISTS (SELECT FROM pg_class c
                                       WHERE c.relname = ANY (regexp_split_to_array(lower(body), '[^\w$]+')::name[])
                                          OR strpos(body, '"' || c.relname || '"') > 0)
                 FROM pg_get_functiondef(p.oid) body)
           ELSE true END
ORDER BY 1
LIMIT 1
