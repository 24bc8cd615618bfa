-- Gives the counters of this database's entries, ours included, in the order of the fields of `Entry`. It gives
-- at most $1 of them, and reads no text.
SELECT (date_part('epoch', statement_timestamp()) * 1000)::int8::float8 AS read_ms,
       (date_part('epoch', pg_postmaster_start_time()) * 1000)::int8::float8 AS started_ms,
       (SELECT (date_part('epoch', stats_reset) * 1000)::int8::float8 FROM info) AS reset_ms,
       (SELECT dealloc::float8 FROM info) AS evictions,
       pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all,
       (SELECT count(*)::int4 FROM entries WHERE queryid IS NULL) AS hidden,
       concat('[', string_agg(concat(
           '[[', queryid, ',', userid, ',', (toplevel IS FALSE)::text, '],[',
           calls, ',', total_exec_time, ',', calls * (stddev_exec_time ^ 2 + (total_exec_time / calls) ^ 2), ',',
           rows, ',', blocks_hit + blocks_read, ',', blocks_read, ',', blocks_spilled, '],',
           min_exec_time, ',', max_exec_time, ',', coalesce((date_part('epoch', since) * 1000)::int8::text, 'null'), ',null]'), ','), ']') AS entries
FROM (SELECT * FROM entries WHERE queryid IS NOT NULL LIMIT $1) visible
