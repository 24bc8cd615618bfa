-- This ends a statement about one `relation`. It gives that relation, the rows that were last
-- counted in it, and whether its statistics are too old to describe it.
, history AS (
    SELECT coalesce({rows_of_family}, 0) AS counted,
           max(counted_rows) FILTER (WHERE oid = root AND relkind = 'p') AS counted_in_parent,
           sum(relpages) FILTER (WHERE relkind <> 'p') AS counted_pages,
           sum(pages) AS pages,
           sum({changed_rows(stored.oid, counted_rows)}) FILTER (WHERE relkind <> 'p') AS changed
    FROM stored
),
judged AS (
    SELECT counted,
           coalesce(counted = 0 OR changed > 0.2 * counted OR pages > 1.2 * counted_pages
                    -- Autovacuum analyses partitions and never their parent, so the parent's statistics can fall behind.
                    OR (counted_in_parent > 0 AND abs(counted_in_parent - counted) > 0.2 * counted_in_parent) IS TRUE, true) AS is_stale
    FROM history
)
SELECT candidates,
       (SELECT json_build_object('relation', relation, 'counted_rows', counted, 'is_stale', is_stale) FROM relation, judged) AS table
FROM resolution
