-- Says what this database's other connections are doing at this instant. Without pg_read_all_stats, a login
-- sees only that those of other roles exist.
WITH session AS MATERIALIZED (
    SELECT state, wait_event_type, wait_event, backend_type, usename = session_user AND strpos(query, '{mark}') > 0 AS is_ours
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
)
SELECT 1 AS looks,
       (SELECT coalesce(json_agg(json_build_array(wait_event_type, wait_event, sessions)), '[]')
        FROM (SELECT wait_event_type, wait_event, count(*) AS sessions FROM session
              WHERE state = 'active' AND backend_type <> 'walsender' AND is_ours IS NOT TRUE GROUP BY 1, 2) each_wait) AS waits,
       count(*) FILTER (WHERE backend_type = 'client backend' OR backend_type IS NULL)::int4 AS most_connections,
       count(*) FILTER (WHERE backend_type IS NULL)::int4 AS most_hidden
FROM session
