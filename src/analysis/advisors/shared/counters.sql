-- Says since when this database's counters count. A crash clears them and may leave no date, so the
-- server's start stands in for one. They outlive a clean restart, and so may be older than that.
counting_period AS (
  SELECT coalesce(reset, pg_postmaster_start_time()) AS since,
         CASE WHEN reset IS NULL THEN 'the server started' ELSE 'statistics were reset' END AS event,
         coalesce('since ' || reset::date, 'since ' || pg_postmaster_start_time()::date || ' or earlier') AS in_words
  FROM (SELECT pg_stat_get_db_stat_reset_time(oid) FROM pg_database WHERE datname = current_database()) last(reset)
)
