-- If no table was named, the search covers all that the login can read, except what extensions own. $2 is the
-- only schema to search, or NULL.
readable AS MATERIALIZED (
    SELECT c.oid, c.relispartition
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE NOT EXISTS (TABLE reading) AND c.relkind IN ('r', 'v', 'm', 'p', 'f') AND NOT {is_private(c.relname)}
      AND {is_user_schema(n.nspname)} AND ($2::text IS NULL OR {means_schema($2, n.nspname)})
      AND {can_read(c.oid, n.oid)}
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
),
-- A partition is searched through its parent, where that can be read in full.
eligible AS MATERIALIZED (
    SELECT oid FROM subject
    UNION
    SELECT oid FROM readable r
    WHERE NOT relispartition
       OR NOT EXISTS (SELECT FROM pg_inherits
                      WHERE inhrelid = r.oid AND inhparent IN (SELECT oid FROM readable) AND has_table_privilege(inhparent, 'SELECT'))
),
-- $3 is the most columns in all. Tables that are known to have rows get their turn first.
chosen AS MATERIALIZED (
    SELECT oid
    FROM (SELECT oid, sum(relnatts) OVER (ORDER BY relkind = 'v', coalesce({counted_rows(c)}, 0) = 0, oid) AS columns
          FROM eligible JOIN pg_class c USING (oid)) running
    WHERE columns <= $3::int4 OR oid IN (SELECT oid FROM subject)
),
