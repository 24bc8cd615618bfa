-- Rows take up to four times as much room in memory as in a temporary file. So if work_mem is four
-- times the average file, it is not what made those files.
WITH spills AS (
  SELECT datname, temp_files, temp_bytes, stats_reset, temp_bytes / temp_files AS average,
         temp_bytes / (greatest(blks_hit + blks_read, 1) * current_setting('block_size')::float8) AS share_of_reads,
         temp_bytes / greatest(extract(epoch FROM now() - stats_reset) / 86400, 1) AS per_day,
         (2 ^ ceil(log(2, greatest(4.0 * temp_bytes / temp_files, 1))))::int8 AS enough
  FROM pg_stat_database WHERE datname = current_database() AND temp_files >= 50 AND temp_bytes >= pg_size_bytes('50MB')
)
SELECT CASE WHEN temp_files >= 1000 THEN 'warning' ELSE 'info' END, NULL, 'work_mem',
       format('Sorts and hashes in this database have spilled %s to %s temporary files, of %s on average, %s. work_mem is %s. Index builds count too.',
              pg_size_pretty(temp_bytes), temp_files, pg_size_pretty(average),
              (SELECT in_words FROM counting_period), current_setting('work_mem')),
       CASE WHEN enough <= pg_size_bytes('256MB')
            THEN format('ALTER DATABASE %I SET work_mem = %L;', datname, replace(pg_size_pretty(enough), ' ', '')) END,
       temp_bytes, NULL,
       'First find the statements that spill, by temp_blks_written in pg_stat_statements: an index may spare the sort. '
         || CASE WHEN enough <= pg_size_bytes('256MB')
                 THEN 'The value below would hold an average spill. It locks nothing, and applies to new connections. Each sort of each of them may use that much, and the server''s memory cannot be seen from here.'
                 ELSE 'These spills are too large for a setting that all connections share, so use SET LOCAL work_mem in those statements'' transactions.' END
FROM spills
WHERE 4 * average > pg_size_bytes(current_setting('work_mem'))
  AND (share_of_reads >= 0.01 OR stats_reset IS NOT NULL AND per_day >= pg_size_bytes('10GB'))
