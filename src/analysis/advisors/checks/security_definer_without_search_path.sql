-- A pinned path holds for all that the routine sets off, and its callers' paths are unknown. So
-- the remediation is ready only if every name in the body can mean just one thing.
WITH RECURSIVE loose_routines AS (
  SELECT p.oid, p.pronamespace, p.proname, p.proowner, p.prosecdef, p.prosrc, l.lanname
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
  WHERE p.oid >= 16384
    AND NOT EXISTS (SELECT FROM unnest(p.proconfig) setting WHERE starts_with(setting, 'search_path='))
),
definers AS MATERIALIZED (
  SELECT p.*, s.schema,
         -- A parsed body is bound already, but what it calls and reads may not be.
         coalesce(nullif(p.prosrc, ''), (
           SELECT string_agg(CASE m[1] WHEN 'funcid' THEN m[2]::oid::regproc || '()' WHEN 'relid' THEN m[2]::oid::regclass::text
                                       WHEN 'resulttype' THEN m[2]::oid::regtype::text ELSE 'current_schema' END, ' ')
           FROM pg_proc whole, regexp_matches(to_jsonb(whole) ->> 'prosqlbody',
                                              ':(funcid|relid|resulttype) (\d+)|SQLVALUEFUNCTION :op 14', 'g') m
           WHERE whole.oid = p.oid), '') AS body
  FROM loose_routines p
  JOIN user_schemas s ON s.oid = p.pronamespace
  WHERE p.prosecdef AND p.oid NOT IN (SELECT objid FROM extension_members WHERE classid = 'pg_proc'::regclass)
),
-- Strings count as text of the body, since nextval and the like take names in them.
words AS (
  SELECT DISTINCT oid AS routine, m[1] IS NOT NULL AS is_qualified,
         coalesce(replace(m[2], '""', '"'), lower(m[3]))::name AS word
  FROM definers, regexp_matches(body, $$(\.)?(?:"((?:[^"]|"")+)"|([\w$]+))$$, 'g') m
  UNION
  SELECT d.oid, false, o.oprname FROM definers d, (SELECT DISTINCT oprname FROM pg_operator WHERE oid >= 16384) o
  WHERE strpos(d.body, o.oprname) > 0
     OR o.oprname ~ '^([<>=]+|!?~~?\*?)$'
        AND d.body ~* '!=|\m(in|case|between|i?like|similar|using|natural|nullif|distinct)\M'
),
named_objects(classid, objid, kind, word, namespace) AS (
  SELECT tableoid, oid, 'relation', relname, relnamespace FROM pg_class WHERE relkind NOT IN ('i', 'I', 't')
  UNION ALL SELECT tableoid, oid, 'type', typname, typnamespace FROM pg_type WHERE typrelid = 0
  UNION ALL SELECT tableoid, oid, 'routine', proname, pronamespace FROM pg_proc
  UNION ALL SELECT tableoid, oid, 'operator', oprname, oprnamespace FROM pg_operator
  UNION ALL SELECT tableoid, oid, 'collation', collname, collnamespace FROM pg_collation
  UNION ALL SELECT tableoid, oid, 'configuration', cfgname, cfgnamespace FROM pg_ts_config
  UNION ALL SELECT tableoid, oid, 'dictionary', dictname, dictnamespace FROM pg_ts_dict
),
-- Using the first object can set off the second.
sets_off(classid, objid, refclassid, refobjid) AS (
  SELECT classid, objid, refclassid, refobjid FROM pg_depend
  WHERE deptype = 'n' AND refobjid >= 16384 AND refclassid <> 'pg_namespace'::regclass
    AND NOT (classid = 'pg_constraint'::regclass AND refclassid = 'pg_class'::regclass)
  UNION ALL
  SELECT refclassid, refobjid, classid, objid FROM pg_depend
  WHERE deptype IN ('a', 'i') AND objid >= 16384 AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass)
  UNION ALL
  SELECT 'pg_class'::regclass, inhparent, 'pg_class'::regclass, inhrelid FROM pg_inherits
  UNION ALL
  SELECT 'pg_class'::regclass, confrelid, 'pg_class'::regclass, conrelid FROM pg_constraint
  WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
),
-- Routines that find names by whichever path is in force, and all that can set one off.
path_followers(classid, objid) AS (
  SELECT 'pg_proc'::regclass::oid, oid FROM loose_routines WHERE lanname NOT IN ('c', 'internal')
  UNION
  SELECT s.classid, s.objid FROM path_followers f JOIN sets_off s ON (s.refclassid, s.refobjid) = (f.classid, f.objid)
),
-- Names are grouped before they meet the routines, since a schema for each tenant repeats every name.
meanings AS (
  SELECT o.word, o.kind, bool_or(n.nspname = 'pg_catalog') AS is_built_in,
         (array_agg(DISTINCT n.nspname::text) FILTER (WHERE n.nspname !~ '^pg_'))[1:5] AS schemas,
         count(DISTINCT n.oid) FILTER (WHERE n.nspname <> 'pg_catalog') AS places,
         (array_agg(o.objid) FILTER (WHERE f.objid IS NOT NULL))[1:2] AS followers
  FROM named_objects o
  JOIN pg_namespace n ON n.oid = o.namespace AND n.nspname <> 'information_schema'
  LEFT JOIN path_followers f USING (classid, objid)
  WHERE o.word IN (SELECT word FROM words)
  GROUP BY o.word, o.kind
),
reliance AS (
  SELECT w.routine, array_agg(DISTINCT needed) FILTER (WHERE needed IS NOT NULL) AS schemas,
         min(w.word::text) FILTER (WHERE m.followers <> ARRAY[w.routine]) AS follower,
         min(w.word::text) FILTER (WHERE NOT w.is_qualified AND (m.places > 1 OR m.is_built_in AND m.places = 1 AND (
           -- An extension's overloads in public are on the default path.
           m.schemas <> '{public}' OR EXISTS (
             SELECT FROM pg_db_role_setting, unnest(setconfig) setting
             WHERE setting ~ '^search_path=' AND setting !~ '\mpublic\M'
               AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))))) AS ambiguous
  FROM words w
  JOIN meanings m USING (word)
  LEFT JOIN LATERAL unnest(CASE WHEN NOT w.is_qualified THEN m.schemas END) needed ON true
  WHERE EXISTS (SELECT FROM definers)
  GROUP BY w.routine
)
SELECT 'error', d.schema, d.oid::regprocedure,
       format('%s runs with the rights of %s on its caller''s search_path, so a caller may substitute any object that it does not name in full.',
              d.oid::regprocedure, d.proowner::regrole),
       format('ALTER ROUTINE %s SET search_path = pg_catalog, %s, pg_temp;', d.oid::regprocedure,
              (SELECT string_agg(quote_ident(name), ', ') FROM unnest(d.schema || others.schemas) name)),
       0, NULL,
       CASE WHEN d.lanname NOT IN ('sql', 'plpgsql') THEN 'Its language does not show which names it uses.'
            WHEN d.body ~* ($$\m(execute|create|alter|drop|into\s+(temp\w*|table|unlogged)|search_path|schema|current_schemas?|$$
                            || $$(to_)?reg(class|type|proc|procedure|oper|operator|config|dictionary|collation)|$$
                            || $$pg_(get_\w+|\w+_is_visible|\w+_size|typeof)|format_type|has_\w+_privilege|\w+_to_xml\w*|ts_stat|crosstab\d?)\M|$$
                            || $$\m(next|curr|set)val\s*\((?!\s*'[^']*'\s*[,)])|\mu&"$$)
            THEN 'It builds SQL, creates objects or looks names up while it runs, and may count on its caller''s path for that.'
            WHEN r.ambiguous IS NOT NULL
            THEN format('It appears to use %s, which more than one schema has, so callers may each mean their own.', r.ambiguous)
            WHEN r.follower IS NOT NULL
            THEN format('Through %s it may run a function or trigger that sets no path, and would get this one.', r.follower)
            WHEN NOT others.schemas <@ '{public}' OR others.schemas = '{public}' AND EXISTS (
              SELECT FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'public' AND grantee = 0 AND privilege_type = 'CREATE')
            THEN 'It appears to rely on other schemas, where whoever can create objects could still substitute one.'
       END || ' Check that the path below has every schema that it needs, and only trusted ones.'
FROM definers d
LEFT JOIN reliance r ON r.routine = d.oid,
     LATERAL (SELECT coalesce(array_remove(r.schemas, d.schema), '{}')) others(schemas)
