-- Defines `recorded`, which holds this database's entries without ours. A statement has an entry for
-- each role that ran it. An entry that the login may not see has no queryid, and `toplevel` is NULL
-- where Postgres cannot tell.
entries AS MATERIALIZED (
  SELECT userid, queryid, {query} AS query, {toplevel} AS toplevel, since, calls, rows,
         total{exec}_time AS total_exec_time, min{exec}_time AS min_exec_time, max{exec}_time AS max_exec_time,
         stddev{exec}_time AS stddev_exec_time, shared_blks_hit + local_blks_hit AS blocks_hit,
         shared_blks_read + local_blks_read AS blocks_read, temp_blks_written AS blocks_spilled
  FROM extension
  WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
),
our_roles AS (
  SELECT userid, bool_and(strpos(query, '{mark}') > 0) FILTER (WHERE toplevel) AS is_ours_alone
  FROM entries GROUP BY userid HAVING bool_or(strpos(query, '{mark}') > 0)
),
recorded AS MATERIALIZED (
  SELECT userid, queryid, {as_written} AS query, toplevel, since, calls, rows,
         total_exec_time, min_exec_time, max_exec_time, blocks_read, blocks_spilled
  FROM entries
  WHERE queryid IS NULL OR (
    strpos(query, '{mark}') > 0
    -- What a function runs for us carries no mark. Under a role that others use too, we take for
    -- ours what looks like the work of Postgres's own functions or of a set-up script.
    OR NOT toplevel AND userid IN (SELECT userid FROM our_roles WHERE is_ours_alone)
    OR toplevel IS NOT TRUE AND userid IN (SELECT userid FROM our_roles)
       AND (query ~ '^$|^(select|SELECT) (?!\* FROM \(\n).*\mpg_catalog\.(pg_|generate_series)'
            OR NOT toplevel AND query ~* '^(create|alter)\M(?!.*\mselect\M)')
    -- The check of a tenant's signature runs as its owner.
    OR toplevel IS NOT TRUE AND strpos(query, 'FROM agent_guard.signing_keys') > 0) IS NOT TRUE
)
