-- These are the lists that all the models use. They follow `wanted`. Most are not materialized, so each use
-- is a lookup by index, which stale statistics on the catalogue cannot turn into a loop within a loop.
--
-- `printing` says whether to leave out needless parentheses, and how long a text may be.
printing (is_pretty, most) AS MATERIALIZED ({printing}),
-- This stands in for the columns that older versions lack. A subquery on `older` finds a name in the real
-- catalogue if it is there, and here if it is not.
older AS NOT MATERIALIZED (
    SELECT ''::"char" AS attcompression, 0::oid AS rngmultitypid,           -- Before 14.
           false AS indnullsnotdistinct, NULL::int2[] AS confdelsetcols,    -- Before 15.
           NULL::pg_node_tree AS prqual, NULL::int2vector AS prattrs,
           true AS conenforced, false AS conperiod                          -- Before 18.
),
remark AS NOT MATERIALIZED (
    SELECT classoid, objoid, objsubid, left(description, (SELECT most FROM printing)) AS comment FROM pg_description
),
relation_name AS NOT MATERIALIZED (
    SELECT oid, json_build_object('schema', (SELECT quote_ident(nspname) FROM pg_namespace WHERE oid = relnamespace),
                                  'name', quote_ident(relname)) AS name
    FROM pg_class
),
collation_name AS NOT MATERIALIZED (
    SELECT oid, collisdeterministic,
           CASE WHEN collnamespace = 'pg_catalog'::regnamespace THEN '' ELSE collnamespace::regnamespace || '.' END
           || quote_ident(collname) AS name
    FROM pg_collation
),
-- The options of foreign tables and their columns.
foreign_options AS NOT MATERIALIZED (
    SELECT relation, attnum, (
        SELECT json_agg(CASE WHEN {is_secret_option} THEN option_name ELSE option_name || '=' || option_value END)
        FROM pg_options_to_table(options)) AS options
    FROM (SELECT ftrelid AS relation, 0::int2 AS attnum, ftoptions AS options FROM pg_foreign_table
          UNION ALL
          SELECT attrelid, attnum, attfdwoptions FROM pg_attribute) owner
),
