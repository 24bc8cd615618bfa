, history AS (
    SELECT sum(counted) AS counted, sum(relpages) FILTER (WHERE relkind <> 'p') AS counted_pages, sum(pages) AS pages,
           -- Changes that a session reports only after its own ANALYZE count as later ones. So where no
           -- change has ever been written off, the rows that ANALYZE found are.
           sum(changed - CASE WHEN changed >= ever THEN least(counted, changed) ELSE 0 END) AS changed
    FROM stored, pg_stat_get_mod_since_analyze(oid) AS changed,
         LATERAL (SELECT pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid)
                       + pg_stat_get_tuples_deleted(oid)) AS counters(ever)
    WHERE relkind <> 'p'
)
SELECT candidates, (SELECT to_json(relation) FROM relation) AS relation, coalesce(counted, 0) AS counted_rows,
       coalesce(counted = 0 OR changed > 0.2 * counted OR pages > 1.2 * counted_pages
                -- Autovacuum analyses partitions, and never their parent.
                OR EXISTS (SELECT FROM stored parent
                           WHERE parent.oid = root AND relkind = 'p' AND parent.counted > 0
                             AND abs(parent.counted - history.counted) > 0.2 * parent.counted), true) AS is_stale
FROM resolution, history
