-- Stage 8 gathers the keys of all the stages, and copies them onto views.

-- Every key between two tables, with a number. A declared one has no `evidence`.
table_key AS MATERIALIZED (
    SELECT *, row_number() OVER () AS table_key
    FROM (SELECT *, NULL::text AS evidence FROM constraint_key
          UNION ALL
          SELECT child, child_columns, parent, parent_columns, NULL, false, evidence FROM inferred_key
          UNION ALL
          SELECT child, child_columns, parent, parent_columns, NULL, false, 'values' FROM sampled_key) k
),
-- A view that shows a table's primary key joins that table, and other such views, row for row. So that
-- primary key is listed here as a key from the table to itself. The fence keeps the planner from reading all
-- of pg_index.
same_row_key AS (
    SELECT indrelid, columns, indrelid, columns, (SELECT oid FROM pg_constraint WHERE conrelid = indrelid AND contype = 'p'), false, NULL::text, 0
    FROM jsonb_object_keys((TABLE shown_by)) AS source,
         LATERAL (SELECT indrelid, ARRAY(SELECT unnest((indkey::int2[])[:indnkeyatts - 1])) AS columns
                  FROM pg_index WHERE indrelid = source::oid AND indisprimary OFFSET 0) i
),
-- The copies of those keys that have a view at one end or both. The `carriers` of an end are its table and
-- each view that shows all its columns, and every carrier of the child is paired with every carrier of the
-- parent.
view_key AS (
    SELECT c.relation AS child, c.columns AS child_columns, p.relation AS parent, p.columns AS parent_columns,
           k.constraint_oid, k.is_on_partition, k.evidence, k.table_key, k.is_same_row
    FROM (SELECT *, false AS is_same_row FROM table_key WHERE (TABLE shown_by) <> '{}' AND (TABLE shown_by) ?| ARRAY[child::text, parent::text]
          UNION ALL
          SELECT *, true FROM same_row_key) k,
         LATERAL (
             SELECT array_agg(ROW(is_child, relation, columns)) AS carriers
             FROM (VALUES (true, k.child, k.child_columns), (false, k.parent, k.parent_columns)) AS e(is_child, source, source_columns),
                  LATERAL (SELECT source AS relation, source_columns AS columns
                           UNION ALL
                           -- A view that joins a table twice may show its key twice.
                           SELECT v.view::oid, ARRAY(SELECT (v.columns -> attnum::text -> nth)::int2 FROM unnest(source_columns) AS attnum)
                           FROM jsonb_each((TABLE shown_by) -> source::text) AS v(view, columns),
                                generate_series(0, least(jsonb_array_length(v.columns -> source_columns[1]::text), 4) - 1) AS nth
                           WHERE v.columns ? source_columns[1]::text) carrier
             WHERE array_position(columns, NULL) IS NULL) both_ends,
         unnest(carriers) AS c(is_child bool, relation oid, columns int2[]),
         unnest(carriers) AS p(is_child bool, relation oid, columns int2[])
    WHERE c.is_child AND NOT p.is_child AND (c.relation, p.relation) <> (k.child, k.parent)
      AND (c.relation <> p.relation OR (k.child = k.parent AND NOT k.is_same_row))
      AND (NOT k.is_same_row OR p.relation = k.parent OR (c.relation <> k.child AND c.relation > p.relation))
),
-- The result: every key whose columns the login can read at both ends. The last two bits of `id` say that the
-- key is inferred (1), or pairs a row with itself (2), so the search can tell without a lookup.
join_key AS MATERIALIZED (
    SELECT 4 * row_number() OVER (ORDER BY constraint_oid, table_key) + (evidence IS NOT NULL)::int4 + 2 * is_same_row::int4 AS id, *
    FROM (SELECT *, false AS is_same_row FROM table_key
          UNION ALL
          (SELECT DISTINCT ON (child, parent, child_columns, parent_columns) *
           FROM view_key
           ORDER BY child, parent, child_columns, parent_columns, is_same_row DESC, constraint_oid)) k
    WHERE CASE WHEN (TABLE restricted) ? child::text OR (TABLE restricted) ? parent::text
               THEN (SELECT bool_and(((TABLE restricted) ->> relation::text IS DISTINCT FROM 'none'
                                      AND has_column_privilege(relation, attnum, 'SELECT')) IS TRUE)
                     FROM (VALUES (child, child_columns), (parent, parent_columns)) AS e(relation, columns), unnest(columns) AS attnum)
               ELSE true END
),
