-- pg_class, with `known_rows` NULL where no one has counted them. Before version 14, such a table
-- looks like an empty one, and only the statistics collector can tell them apart.
counted AS NOT MATERIALIZED (
    SELECT *, CASE WHEN reltuples < 0 THEN NULL
                   WHEN reltuples > 0 OR relpages > 0 OR current_setting('server_version_num')::int4 >= 140000
                     OR (coalesce(pg_stat_get_last_analyze_time(oid), pg_stat_get_last_autoanalyze_time(oid),
                                  pg_stat_get_last_vacuum_time(oid), pg_stat_get_last_autovacuum_time(oid)) IS NOT NULL
                         AND pg_stat_get_live_tuples(oid) = 0)
                   THEN reltuples::float8 END AS known_rows
    FROM pg_class
),
