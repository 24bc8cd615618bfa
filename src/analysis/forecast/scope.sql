-- Finds the objects that a script can reach, for facts.sql to describe.
-- $1 is the script's words, $2 is what it drops, alters or redefines apart from tables, and $3 says whether it changes
-- anything that exists.
--
-- Each OFFSET 0 is a planner fence. Unless its comment says otherwise, it keeps a LATERAL subquery a look-up by index for each
-- row. Without it, the planner may turn the subquery into a join that reads the whole catalogue table.
word AS MATERIALIZED (
    SELECT DISTINCT value::name AS name FROM json_array_elements_text($1::json)
),
target AS MATERIALIZED (
    SELECT kind, name::name FROM json_to_recordset($2::json) AS given (kind text, name text)
),
-- The script's names may be in these schemas.
place AS MATERIALIZED (
    SELECT oid FROM search_path UNION SELECT oid FROM pg_namespace WHERE nspname IN (TABLE word)
),
-- These are the relations that the script names, where an index or a statistics object stands for its table. The fence keeps the
-- planner from reading all of pg_class to match a few words.
named AS MATERIALIZED (
    SELECT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = c.oid), c.oid) AS oid
    FROM word, LATERAL (SELECT oid, relnamespace FROM pg_class WHERE relname = word.name OFFSET 0) c
    WHERE relnamespace IN (TABLE place)
    UNION
    SELECT stxrelid FROM pg_statistic_ext WHERE stxname IN (TABLE word)
),
named_type AS MATERIALIZED (
    SELECT t.* FROM word, LATERAL (SELECT oid, typname FROM pg_type WHERE typname = word.name AND typnamespace IN (TABLE place)) t
),
named_routine AS MATERIALIZED (
    SELECT p.* FROM word, LATERAL (SELECT oid, proname FROM pg_proc WHERE proname = word.name AND pronamespace IN (TABLE place)) p
),
-- These are the routines whose bodies are text that we can search.
user_routine AS NOT MATERIALIZED (
    SELECT oid, lower(proname COLLATE "default") AS name, prosrc COLLATE "default" AS body FROM pg_proc
    WHERE pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
      AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
),
-- This pairs each routine with the routines whose names are in its body. The fence has each name put in lower case once, and not
-- again for each word that is compared with it.
call AS MATERIALIZED (
    SELECT DISTINCT oid, name, called FROM user_routine, regexp_split_to_table(lower(body), '\W+') AS called
    WHERE called IN (SELECT name FROM user_routine OFFSET 0)
),
-- These are the routines that the script changes, and all whose results may rest on theirs.
caller AS (
    SELECT oid, lower(proname COLLATE "default") AS name FROM named_routine
    WHERE proname IN (SELECT name FROM target WHERE kind IN ('function', 'procedure', 'routine'))
      AND oid IN (SELECT oid FROM user_routine)
    UNION
    SELECT call.oid, call.name FROM caller JOIN call ON called = caller.name
),
-- These two add the named tables' descendants and ancestors. The fences keep each level from joining all of pg_inherits.
below AS (
    TABLE named
    UNION
    SELECT child FROM below, LATERAL (SELECT inhrelid AS child FROM pg_inherits WHERE inhparent = below.oid OFFSET 0) i
),
above AS (
    TABLE named
    UNION
    SELECT parent FROM above, LATERAL (SELECT inhparent AS parent FROM pg_inherits WHERE inhrelid = above.oid OFFSET 0) i
),
-- These relations are read in full, up to a limit on their columns. A partition past the limit is assumed to be like its parent.
wanted AS MATERIALIZED (
    SELECT 'pg_class'::regclass::oid AS classid, oid
    FROM (SELECT oid, sum((SELECT relnatts + 5 FROM pg_class WHERE oid = ranked.oid)) OVER (ORDER BY rank, oid) AS weight, rank
          FROM (SELECT oid, min(rank) AS rank
                FROM (SELECT oid, 0 AS rank FROM above
                      UNION ALL SELECT partdefid, 1 FROM pg_partitioned_table WHERE partrelid IN (TABLE above) AND partdefid <> 0
                      UNION ALL SELECT oid, 2 FROM below
                      -- These tables have a column of a type that is dropped or altered.
                      UNION ALL SELECT objid, 2 FROM pg_depend
                                WHERE refclassid = 'pg_type'::regclass AND classid = 'pg_class'::regclass AND objsubid > 0
                                  AND refobjid = ANY (ARRAY(SELECT oid FROM named_type WHERE typname IN (SELECT name FROM target)))) each_rank
                GROUP BY oid) ranked) weighed
    WHERE weight <= CASE rank WHEN 2 THEN 6000 ELSE 20000 END
),
{dependency_edges},
-- This is what the script may change, and all that depends on that. The fences keep each step a look-up in the indexes of
-- pg_attrdef and pg_depend, which is the largest catalogue.
reached (classid, objid) AS (
    SELECT 'pg_class'::regclass::oid, oid FROM below WHERE $3::bool
    UNION SELECT 'pg_type'::regclass, oid FROM named_type WHERE typname IN (SELECT name FROM target)
    UNION SELECT 'pg_proc'::regclass, oid FROM named_routine WHERE proname IN (SELECT name FROM target)
    UNION SELECT 'pg_proc'::regclass, oid FROM caller
    -- The named tables' defaults draw on these sequences.
    UNION SELECT refclassid, refobjid
          FROM named, LATERAL (SELECT oid FROM pg_attrdef WHERE adrelid = named.oid OFFSET 0) d,
               LATERAL (SELECT * FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND deptype = 'n' OFFSET 0) e
          WHERE $3::bool AND refclassid = 'pg_class'::regclass AND refobjsubid = 0
    UNION SELECT tableoid, oid FROM pg_namespace WHERE nspname IN (SELECT name FROM target WHERE kind = 'schema')
    UNION SELECT tableoid, oid FROM pg_extension WHERE extname IN (SELECT name FROM target WHERE kind = 'extension')
    UNION
    SELECT e.* FROM reached r, LATERAL (SELECT classid, objid FROM edge WHERE refclassid = r.classid AND refobjid = r.objid OFFSET 0) e
),
-- This gives the kind, the name and the table of each reached object that is not a table or a column.
object AS MATERIALIZED (
    SELECT r.*, described.*
    FROM (TABLE reached LIMIT {most_objects}) r,
         LATERAL (SELECT 'index' AS kind, (SELECT relname::text FROM pg_class WHERE oid = objid) AS name, indrelid AS relation
                  FROM pg_index WHERE classid = 'pg_class'::regclass AND indexrelid = objid
                  UNION ALL SELECT 'constraint', conname, nullif(conrelid, 0) FROM pg_constraint WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'trigger', tgname, tgrelid FROM pg_trigger WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'policy', polname, polrelid FROM pg_policy WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'rule', rulename, ev_class FROM pg_rewrite WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'statistics', stxname, stxrelid FROM pg_statistic_ext WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'publication', (SELECT pubname FROM pg_publication WHERE oid = prpubid), prrelid
                            FROM pg_publication_rel WHERE classid = tableoid AND oid = objid
                  UNION ALL SELECT 'type', format_type(objid, NULL), NULL WHERE classid = 'pg_type'::regclass
                  UNION ALL SELECT 'function', objid::regprocedure::text, NULL WHERE classid = 'pg_proc'::regclass
                  UNION ALL SELECT 'object', pg_describe_object(classid, objid, 0), NULL
                            WHERE classid <> ALL ('{pg_class,pg_attrdef,pg_constraint,pg_trigger,pg_policy,pg_rewrite,pg_statistic_ext,
                                                    pg_publication_rel,pg_type,pg_proc}'::regclass[]::oid[])) described
),
-- Postgres does not track what a body names, so these two pick the bodies worth reading by their words.
sought AS MATERIALIZED (
    SELECT substring(lower(name COLLATE "default") FROM '\w+')
    FROM (SELECT name::text FROM target
          UNION SELECT (SELECT relname FROM pg_class WHERE oid = objid) FROM (TABLE reached LIMIT {most_objects}) r
                WHERE classid = 'pg_class'::regclass) names
),
suspect AS MATERIALIZED (
    SELECT oid FROM user_routine
    WHERE $3::bool AND EXISTS (SELECT FROM regexp_split_to_table(lower(body), '\W+') AS w WHERE w IN (TABLE sought))
    UNION SELECT oid FROM caller
    -- A routine that takes or returns a table's row need not name the table.
    UNION SELECT objid FROM (TABLE reached LIMIT {most_objects}) r WHERE classid = 'pg_proc'::regclass
),
-- This pairs each view with the relations that it reads. The fence keeps the planner from joining all of pg_depend.
read_by AS NOT MATERIALIZED (
    SELECT ev_class AS reader, refobjid AS oid
    FROM pg_rewrite r, LATERAL (SELECT refobjid FROM pg_depend
                                WHERE classid = r.tableoid AND objid = r.oid AND refclassid = 'pg_class'::regclass OFFSET 0) d
    WHERE ev_type = '1' AND refobjid <> ev_class
),
-- A change of rows can spread to these tables, or a view reads them.
affected AS (
    TABLE above
    UNION
    SELECT next.oid FROM affected a, LATERAL (
        SELECT inhrelid AS oid FROM pg_inherits WHERE inhparent = a.oid
        UNION ALL SELECT oid FROM read_by WHERE reader = a.oid
        UNION ALL SELECT (SELECT conrelid FROM pg_constraint WHERE oid = objid) FROM pg_depend
                  WHERE refclassid = 'pg_class'::regclass AND refobjid = a.oid AND classid = 'pg_constraint'::regclass AND deptype = 'n') next
),
-- The fence keeps the planner from reading all of pg_constraint.
foreign_key AS MATERIALIZED (
    SELECT k.* FROM affected a, LATERAL (SELECT * FROM pg_constraint WHERE conrelid = a.oid AND contype = 'f' AND conparentid = 0 OFFSET 0) k
),
-- These tables have an index of their own by which replication can identify a row.
identified AS NOT MATERIALIZED (
    SELECT indrelid AS oid FROM pg_index
    WHERE indisvalid AND indimmediate
      AND (SELECT CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END FROM pg_class WHERE oid = indrelid)
),
-- These are all the relations that a statement may lock, with their parents and children. The fence keeps the planner from
-- reading all of pg_class.
related AS (
    TABLE affected
    UNION SELECT confrelid FROM foreign_key
    UNION SELECT relation FROM object
    UNION SELECT objid FROM (TABLE reached LIMIT {most_objects}) r WHERE classid IN ('pg_class'::regclass, 'pg_attrdef'::regclass)
    UNION SELECT tgrelid FROM pg_trigger WHERE tgfoid IN (TABLE suspect)
    -- A publication of a whole schema or database would keep these tables from being updated.
    UNION (SELECT oid FROM pg_class c
           WHERE 'publication' IN (TABLE word) AND relkind = 'r' AND relpersistence = 'p' AND oid > 16383 AND relreplident <> 'f'
             AND oid NOT IN (TABLE identified)
           LIMIT 1000)
    -- A name without a schema in a body may mean one of these instead.
    UNION SELECT namesake.oid FROM (TABLE reached LIMIT {most_objects}) r,
                 LATERAL (SELECT oid, relnamespace FROM pg_class
                          WHERE relname = (SELECT relname FROM pg_class WHERE classid = tableoid AND oid = objid) OFFSET 0) namesake
          WHERE relnamespace IN (SELECT oid FROM search_path)
    UNION
    SELECT next.oid FROM related r, LATERAL (
        SELECT inhrelid AS oid FROM pg_inherits WHERE inhparent = r.oid
        UNION ALL SELECT inhparent FROM pg_inherits WHERE inhrelid = r.oid) next
),
