-- Gives the counters of each table and index, in the order of the fields of `Counted`. The rows that an index
-- returns are not those of a sequential scan.
SELECT concat('[', string_agg(concat(
           '[', oid, ',', relfilenode, ',', pg_stat_get_numscans(oid), ',',
           CASE WHEN relkind = 'i' THEN '0,0,0,0' ELSE concat_ws(',',
               pg_stat_get_tuples_returned(oid),
               pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid),
               greatest(pg_stat_get_live_tuples(oid), 0), pg_stat_get_analyze_count(oid) + pg_stat_get_autoanalyze_count(oid)) END,
           ',null]'), ','), ']') AS packed
FROM (SELECT oid, relkind, relfilenode FROM pg_class
      WHERE relkind IN ('r', 'm', 'i') AND oid >= 16384 AND relpersistence <> 't' AND relnamespace <> 'pg_toast'::regnamespace
      LIMIT $1) c
