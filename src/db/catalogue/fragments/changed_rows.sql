-- The rows of {relation} that were inserted, updated or deleted since it was analysed. {counted} is
-- its {counted_rows}.
--
-- A session reports its changes up to a second late, so a load that it analyses at once is counted
-- after the analysis. So if no change has ever been written off, and it was the analysis that last
-- counted the rows, the rows that it found are taken off.
(pg_stat_get_mod_since_analyze({relation}) - CASE
    WHEN pg_stat_get_mod_since_analyze({relation}) >= pg_stat_get_tuples_inserted({relation})
             + pg_stat_get_tuples_updated({relation}) + pg_stat_get_tuples_deleted({relation})
     AND greatest(pg_stat_get_last_analyze_time({relation}), pg_stat_get_last_autoanalyze_time({relation}))
         > greatest(pg_stat_get_last_vacuum_time({relation}), pg_stat_get_last_autovacuum_time({relation}), '-infinity')
    THEN least(pg_stat_get_tuples_inserted({relation}), coalesce({counted}, 0)) ELSE 0 END)::float8
