-- The tables with many dead rows, and what keeps VACUUM from removing those.

-- `began` is null where Postgres has no time, or hides it. A slot without a consumer never moves on.
-- `is_origin` tells a running transaction from the snapshots that merely include it. One in another
-- database matters only through such snapshots here.
snapshot_holders AS MATERIALIZED (
  SELECT greatest(age(backend_xmin), age(backend_xid)) AS age, xact_start AS began,
         datname = current_database() AS is_here, backend_xid IS NOT NULL AS is_origin,
         format('the transaction of pid %s (%s)', pid,
                concat_ws(', ', quote_ident(usename), 'in database ' || quote_ident(nullif(datname, current_database())), state,
                          'open for ' || round(extract(epoch FROM now() - xact_start)) || ' s')) AS holder,
         -- The id keeps this from ending a later transaction on the same connection.
         format('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %s AND %L IN (backend_xid, backend_xmin);',
                pid, coalesce(backend_xid, backend_xmin)) AS release,
         'Ending the connection rolls its work back. Find out first whether it is a backup, a migration or a job that should finish.' AS risk
  FROM pg_stat_activity
  WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND leader_pid IS NULL AND pid <> pg_backend_pid()
    AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
  UNION ALL
  SELECT age(transaction), prepared, database = current_database(), true,
         format('prepared transaction %L in database %I', gid, database),
         CASE WHEN database = current_database() THEN format('ROLLBACK PREPARED %L;', gid) END,
         'Ask its transaction manager first: if the other parties committed, it needs COMMIT PREPARED, and a rollback loses its work.'
  FROM pg_prepared_xacts
  UNION ALL
  SELECT age(xmin), CASE WHEN NOT active THEN timestamptz '-infinity' END, true, false,
         format(CASE WHEN active THEN 'the standby that uses replication slot %s' ELSE 'replication slot %s, which has no consumer' END, slot_name),
         CASE WHEN NOT active THEN format('SELECT pg_drop_replication_slot(%L);', slot_name) END,
         CASE WHEN NOT active THEN 'Its standby may only be stopped, and might not resume without the slot. Make sure that it is gone for good.' END
  FROM pg_replication_slots
  UNION ALL
  SELECT age(backend_xmin), NULL, true, false, format('standby %s (pid %s)', quote_ident(application_name), pid), NULL, NULL
  FROM pg_stat_replication
),

-- A session reports its changes up to a second late, so rows that it deletes and vacuums at once are
-- counted as dead afterwards. If the last VACUUM left the pages clean, and its count already allows
-- for every insert and delete, only updates can have left dead rows. Up to a sixteenth of the pages
-- may be unused, and those are never marked as clean.
counted_dead AS (
  SELECT r.*, pg_stat_get_live_tuples(oid) AS live,
         greatest(pg_stat_get_last_vacuum_time(oid), pg_stat_get_last_autovacuum_time(oid)) AS vacuumed,
         least(pg_stat_get_dead_tuples(oid),
               CASE WHEN counted_rows = pg_stat_get_tuples_inserted(oid) - pg_stat_get_tuples_deleted(oid)
                     AND pg_stat_get_ins_since_vacuum(oid) IN (0, pg_stat_get_tuples_inserted(oid))
                     AND (SELECT relpages > 0 AND relallvisible >= 0.93 * relpages FROM pg_class c WHERE c.oid = r.oid)
                    THEN pg_stat_get_tuples_updated(oid) END) AS dead
  FROM user_relations r WHERE relkind IN ('r', 'm') AND pg_stat_get_dead_tuples(oid) > 10000
),

-- Every query has a snapshot, so a young transaction is named only if it has outlived a VACUUM.
-- Without a time to go by, that shows in more dead rows than there were changes since a VACUUM ANALYZE.
dead_rows AS MATERIALIZED (
  SELECT t.*, holder, is_held IS TRUE AS is_held, age AS holder_age, release,
         coalesce(risk, 'End the oldest transaction on that standby, or turn its hot_standby_feedback off, which lets the primary''s cleanup cancel its queries.') AS risk
  FROM counted_dead t
  LEFT JOIN LATERAL (
    SELECT * FROM (
      SELECT *, CASE WHEN began IS NOT NULL THEN began < vacuumed
                     ELSE dead > pg_stat_get_mod_since_analyze(t.oid) AND vacuumed + interval '1 min'
                            > greatest(pg_stat_get_last_analyze_time(t.oid), pg_stat_get_last_autoanalyze_time(t.oid)) END AS is_held
      FROM snapshot_holders
      WHERE age > 0 AND (is_here OR is_origin AND age IN (SELECT age FROM snapshot_holders WHERE is_here))) each_holder
    WHERE is_held OR began IS NULL
       OR began < now() - coalesce(nullif(current_setting('advisors.transaction_age', true), ''), '5 min')::interval
    ORDER BY age DESC, is_here AND began IS NOT NULL DESC, is_origin DESC, began, holder LIMIT 1) oldest ON true
  WHERE dead > 10000
)
