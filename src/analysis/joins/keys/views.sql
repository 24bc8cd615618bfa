-- Stage 7 traces the columns of views to the columns of tables that they show unchanged.

-- A view is traced if it was asked about, or may stand in for a table that the login cannot read.
wanted_view AS MATERIALIZED (
    SELECT oid
    FROM relation
    WHERE relkind IN ('v', 'm') AND readable_columns <> 'none'
      AND (oid IN (SELECT oid FROM subject)
           OR (TABLE restricted) <> '{}' AND EXISTS (
                  SELECT FROM pg_depend
                  WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND (TABLE restricted) ? refobjid::text
                    AND objid = (SELECT oid FROM pg_rewrite WHERE ev_class = relation.oid AND rulename = '_RETURN')))
    ORDER BY oid NOT IN (SELECT oid FROM subject), oid
    LIMIT 200
),
-- For each wanted view and each view beneath it, the `origins` of its columns as [relation, column]. Postgres
-- records those in the view's stored query and nowhere else, and reading that takes no lock. The outermost
-- query's columns are the ones at a depth of two braces. `keeps_rows` says that the view repeats no row of
-- its source.
view_origin AS (
    SELECT NULL::oid AS view, NULL::jsonb AS origins, NULL::bool AS keeps_rows, ARRAY(TABLE wanted_view) AS pending, 0 AS depth
    UNION ALL
    SELECT level.view, level.origins, level.keeps_rows,
           ARRAY(SELECT DISTINCT source::oid FROM jsonb_array_elements_text(sources) AS source), depth + 1
    FROM (SELECT pending, depth FROM view_origin) above,
         LATERAL (
             SELECT view, origins, keeps_rows,
                    -- One row of each level carries the next level's views.
                    CASE WHEN row_number() OVER () = 1 THEN jsonb_path_query_array(jsonb_agg(origins) OVER (), '$[*][*][0]') END AS sources
             FROM unnest(pending) AS view,
                  -- The fence keeps the planner from reading all of pg_rewrite, and from printing the tree
                  -- once for each use.
                  LATERAL (SELECT replace(replace(replace(ev_action::text, '\\', ''), '\{', ''), '\}', '') AS tree
                           FROM pg_rewrite WHERE ev_class = view AND rulename = '_RETURN' OFFSET 0) stored,
                  LATERAL (SELECT jsonb_agg(jsonb_build_array(split_part(piece, ' ', 1)::int8, split_part(piece, ' ', 3)::int4) ORDER BY place) AS origins
                           FROM (SELECT piece, place,
                                        sum(length(replace(piece, '}', '')) - length(replace(piece, '{', '')))
                                            OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS braces
                                 FROM unnest(string_to_array(tree, ' :resorigtbl ')) WITH ORDINALITY AS p(piece, place)) pieces
                           WHERE braces = 2 AND left(piece, 60) ~ '^\d+ :resorigcol -?\d+ :resjunk false') listed,
                  -- With one source and nothing that repeats rows, what is unique there is unique here.
                  LATERAL (SELECT cardinality(string_to_array(tree, '{RANGETBLREF ')) = 2
                                  AND strpos(tree, ':hasTargetSRFs true') = 0 AND strpos(tree, '{GROUPINGSET') = 0 AS keeps_rows) shape
         ) level
    WHERE pending <> '{}' AND depth < 16
),
-- An index of the same, by view.
view_origins AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(view, jsonb_build_object('origins', origins, 'keeps_rows', keeps_rows)), '{}') AS by_view
    FROM view_origin
    WHERE origins IS NOT NULL
),
-- Each readable column of a wanted view, followed down one view at a time.
trace AS (
    SELECT oid AS view, attnum::int2, oid AS source, attnum::int2 AS source_column, true AS keeps_rows, 0 AS depth
    FROM wanted_view, generate_series(1, jsonb_array_length((TABLE view_origins) -> oid::text -> 'origins')) AS attnum
    WHERE has_column_privilege(oid, attnum::int2, 'SELECT')
    UNION ALL
    SELECT view, attnum, (origin ->> 0)::oid, (origin -> 1)::int2,
           keeps_rows AND ((TABLE view_origins) -> source::text -> 'keeps_rows')::bool, depth + 1
    FROM trace, LATERAL (SELECT (TABLE view_origins) -> source::text -> 'origins' -> (source_column - 1) AS origin) o
    WHERE (origin -> 1)::int4 > 0 AND depth < 16
),
-- Where each trace ends: the table's column that a view's column shows.
view_column AS MATERIALIZED (
    SELECT view, attnum, source, source_column, keeps_rows FROM trace WHERE NOT (TABLE view_origins) ? source::text
),
-- An index by table of the views that show it, as {view: {table's column: [view's columns]}}. Of the views
-- that were not asked about, only the one that shows most of a hidden table is kept.
shown_by AS MATERIALIZED (
    SELECT coalesce(jsonb_object_agg(source, views), '{}') AS by_table
    FROM (SELECT source, jsonb_object_agg(view, columns) AS views
          FROM (SELECT source, view, jsonb_object_agg(source_column, attnums) AS columns,
                       row_number() OVER (PARTITION BY source ORDER BY bool_and(keeps_rows) DESC, count(*) DESC, view) AS place
                FROM (SELECT source, view, source_column, jsonb_agg(attnum ORDER BY attnum) AS attnums, bool_and(keeps_rows) AS keeps_rows
                      FROM view_column
                      GROUP BY source, view, source_column) each_column
                GROUP BY source, view) each_view
          WHERE view IN (SELECT oid FROM subject) OR (place = 1 AND (TABLE restricted) ? source::text)
          GROUP BY source) each_table
),
