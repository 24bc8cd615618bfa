-- From the words of a text to the routines that they can lead to. $1 is what `Walk` asks.
-- An object below oid 16384 is Postgres's own. Its views only read, so they are not followed.
WITH RECURSIVE request AS MATERIALIZED (
    SELECT * FROM pg_catalog.jsonb_to_record($1) AS r (
        words jsonb, operators text, runs boolean, is_on_path boolean, follows_writes boolean, seeks_rows boolean, read jsonb)
),
word AS MATERIALIZED (
    SELECT w.*, (one ->> 1)::boolean AS runs, is_on_path,
           (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = w.qualifier) AS schema
    FROM request, pg_catalog.jsonb_array_elements(words) AS one,
         pg_catalog.jsonb_to_record(one -> 0) AS w (qualifier name, name name, is_call boolean, follows_dot boolean)
),
named (kind, oid, runs) AS (
    SELECT found.*, runs FROM word, LATERAL (
        SELECT 'routine'::text, oid FROM pg_catalog.pg_proc
        WHERE proname = word.name
          AND CASE WHEN NOT is_call THEN follows_dot AND pronargs >= 1 AND pronargs - pronargdefaults <= 1
                   WHEN follows_dot THEN pronamespace = schema
                   ELSE NOT is_on_path OR pg_catalog.pg_function_is_visible(oid) END
        UNION ALL
        SELECT 'relation', oid FROM pg_catalog.pg_class
        WHERE relname = word.name
          AND CASE WHEN follows_dot THEN relnamespace = schema ELSE NOT is_on_path OR pg_catalog.pg_table_is_visible(oid) END
        UNION ALL
        SELECT 'type', oid FROM pg_catalog.pg_type WHERE typname = word.name AND oid >= 16384) found
    UNION
    -- An operator or cast on one of the database's own types is reached through that type.
    -- IN, LIKE, BETWEEN and the like use an operator without spelling it.
    SELECT 'routine', oprcode::oid, runs FROM request, pg_catalog.pg_operator
    WHERE oid >= 16384 AND oprleft < 16384 AND oprright < 16384
      AND pg_catalog.strpos(operators || ' <> <= >= !~~*', oprname::text) > 0
    UNION
    SELECT 'routine', castfunc, runs FROM request, pg_catalog.pg_cast
    WHERE oid >= 16384 AND castsource < 16384 AND casttarget < 16384
),
reached (kind, oid, runs) AS (
    TABLE named
    UNION
    SELECT next.kind, next.oid, r.runs OR link.runs
    FROM reached r, request,
    -- Each link leads to one object, or to an expression that names several.
    LATERAL (
        SELECT NULL::text, NULL::oid, ev_action::text, false FROM pg_catalog.pg_rewrite
        WHERE r.kind = 'relation' AND ev_class = r.oid AND (ev_type = '1' OR follows_writes)
          AND (SELECT relkind <> 'm' OR follows_writes FROM pg_catalog.pg_class WHERE oid = r.oid)
        UNION ALL
        SELECT NULL, NULL, polqual::text, false FROM pg_catalog.pg_policy
        WHERE r.kind = 'relation' AND polrelid = r.oid AND (polcmd IN ('r', '*') OR follows_writes)
          AND (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = r.oid)
          -- No caller can build on a policy's values, and only an immutable function's stands in a plan.
          AND (NOT seeks_rows OR EXISTS (
              SELECT FROM pg_catalog.regexp_matches(polqual::text, 'funcid ([0-9]+)', 'g') AS called
              JOIN pg_catalog.pg_proc p ON p.oid = called[1]::oid
              WHERE p.oid >= 16384 AND provolatile = 'i' AND (SELECT lanname FROM pg_catalog.pg_language WHERE oid = prolang) <> 'c'))
        UNION ALL
        SELECT NULL, NULL, adbin::text, false FROM pg_catalog.pg_attrdef
        WHERE r.kind = 'relation' AND adrelid = r.oid
          AND (follows_writes OR (SELECT attgenerated = 'v' FROM pg_catalog.pg_attribute WHERE attrelid = adrelid AND attnum = adnum))
        UNION ALL
        SELECT 'type', reltype, NULL, false FROM pg_catalog.pg_class WHERE r.kind = 'relation' AND oid = r.oid
        UNION ALL
        SELECT *, NULL, false FROM (
            SELECT 'routine', tgfoid FROM pg_catalog.pg_trigger WHERE tgrelid = r.oid AND NOT tgisinternal
            UNION ALL
            -- A foreign key can cascade into the table that has it.
            SELECT 'relation', tgconstrrelid FROM pg_catalog.pg_trigger WHERE tgrelid = r.oid AND tgtype & 4 = 0
            UNION ALL
            SELECT 'relation', inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = r.oid
        ) written WHERE r.kind = 'relation' AND follows_writes
        UNION ALL
        SELECT 'type', part, NULL, false
        FROM pg_catalog.pg_type t,
             pg_catalog.unnest(ARRAY[typbasetype, typelem, (SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid = t.oid)]
                               || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0)) AS part
        WHERE r.kind = 'type' AND t.oid = r.oid AND part >= 16384
        UNION ALL
        -- A domain is checked as soon as a literal or a parameter is read.
        SELECT NULL, NULL, conbin::text, true FROM pg_catalog.pg_constraint WHERE r.kind = 'type' AND contypid = r.oid
        UNION ALL
        SELECT 'routine', castfunc, NULL, false FROM pg_catalog.pg_cast
        WHERE r.kind = 'type' AND (castsource = r.oid OR casttarget = r.oid AND castsource < 16384)
        UNION ALL
        SELECT 'routine', oprcode::oid, NULL, false FROM pg_catalog.pg_operator
        WHERE r.kind = 'type'
          AND oid = ANY (ARRAY(SELECT objid FROM pg_catalog.pg_depend
                               WHERE refclassid = 'pg_catalog.pg_type'::regclass AND refobjid = r.oid
                                 AND classid = 'pg_catalog.pg_operator'::regclass))
        UNION ALL
        SELECT part.*, provolatile <> 'v' AND prokind <> 'a'
        FROM pg_catalog.pg_proc p, LATERAL (
            -- The whole row has the defaults and a BEGIN ATOMIC body, in whichever version has those.
            SELECT NULL::text, NULL::oid, CASE prosrc WHEN '' THEN p::text ELSE proargdefaults::text END
            UNION ALL
            SELECT 'type', pg_catalog.unnest(coalesce(proallargtypes, proargtypes::oid[]) || prorettype), NULL
            UNION ALL
            SELECT 'routine', pg_catalog.unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn])::oid, NULL
            FROM pg_catalog.pg_aggregate WHERE aggfnoid = p.oid) part
        WHERE r.kind = 'routine' AND p.oid = r.oid
    ) link (kind, oid, tree, runs),
    LATERAL (
        SELECT link.kind, link.oid WHERE link.oid <> 0
        UNION ALL
        SELECT CASE field[1] WHEN 'relid' THEN 'relation' WHEN 'resulttype' THEN 'type' ELSE 'routine' END, field[2]::oid
        FROM pg_catalog.regexp_matches(tree, ':(funcid|opfuncid|aggfnoid|winfnoid|relid|resulttype) ([0-9]+)', 'g') AS field
    ) next
    WHERE r.oid >= 16384 AND (next.oid >= 16384 OR next.kind = 'routine')
)
SELECT * FROM (
    SELECT DISTINCT p.oid, pg_catalog.format('%s.%I', pronamespace::regnamespace, proname) AS name,
           r.runs OR provolatile <> 'v' AS runs, {cause} AS cause,
           (SELECT seeks_rows FROM request) AND {reads_rows} AS reads_rows,
           CASE WHEN is_readable THEN prosrc END AS body, lanname = 'plpgsql' AS is_procedural
    FROM reached r,
         -- The fence keeps the planner from reading all of pg_proc.
         LATERAL (SELECT * FROM pg_catalog.pg_proc WHERE oid = r.oid OFFSET 0) p,
         LATERAL (SELECT lanname, lanpltrusted, p.oid >= 16384 AND lanname IN ('sql', 'plpgsql') AS is_readable
                  FROM pg_catalog.pg_language WHERE oid = prolang) l
    WHERE r.kind = 'routine' AND (r.runs OR provolatile <> 'v' OR lanname = 'sql')
) routine
WHERE (cause IS NOT NULL OR reads_rows OR body <> '')
  AND NOT (SELECT read FROM request) @> pg_catalog.jsonb_build_array(pg_catalog.jsonb_build_array(oid::int8, runs))
ORDER BY cause IS NULL, name
