-- The rows that the last VACUUM or ANALYZE found in {class}, which is a row of pg_class. It is NULL
-- if no one has counted them. Before version 14 such a table looks like an empty one, and only the
-- statistics collector can tell the two apart.
CASE WHEN {class}.reltuples < 0 THEN NULL
     WHEN {class}.reltuples > 0 OR {class}.relpages > 0 OR current_setting('server_version_num')::int4 >= 140000
       OR (coalesce(pg_stat_get_last_analyze_time({class}.oid), pg_stat_get_last_autoanalyze_time({class}.oid),
                    pg_stat_get_last_vacuum_time({class}.oid), pg_stat_get_last_autovacuum_time({class}.oid)) IS NOT NULL
           AND pg_stat_get_live_tuples({class}.oid) = 0)
     THEN {class}.reltuples::float8 END
