-- An aggregate over the rows that {families} gives for one root: the rows that were counted in all
-- of them. Autovacuum never analyses a partitioned table, so its own count is only the last resort.
-- If the counted members are empty and another was never counted, the total is unknown, not zero.
coalesce(CASE WHEN sum(counted_rows) FILTER (WHERE relkind NOT IN ('p', 'v')) > 0
                OR bool_and(counted_rows IS NOT NULL) FILTER (WHERE relkind NOT IN ('p', 'v'))
              THEN sum(counted_rows) FILTER (WHERE relkind NOT IN ('p', 'v')) END,
         max(counted_rows) FILTER (WHERE oid = root AND relkind = 'p'))
