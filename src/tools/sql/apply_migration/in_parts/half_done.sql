-- What a concurrent command leaves when it stops early, and the SQL that clears it.
SELECT c.relname AS name, format('the invalid index %s', c.oid::regclass) AS what,
       format('DROP INDEX CONCURRENTLY %s;', c.oid::regclass) AS remedy
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid
WHERE NOT i.indisvalid AND c.relkind = 'i'
  -- Another session's build holds this lock until it ends.
  AND NOT EXISTS (SELECT FROM pg_locks l JOIN pg_stat_progress_create_index p USING (pid)
                  WHERE l.relation = i.indrelid AND l.mode = 'ShareUpdateExclusiveLock' AND l.granted
                    AND p.datname = current_database() AND coalesce(p.index_relid, c.oid) = c.oid)
UNION ALL
SELECT c.relname, format('the half-detached partition %s', c.oid::regclass),
       format('ALTER TABLE %s DETACH PARTITION %s FINALIZE;', h.inhparent::regclass, c.oid::regclass)
FROM pg_inherits h
JOIN pg_class c ON c.oid = h.inhrelid
-- PostgreSQL 13 has no such column.
WHERE to_jsonb(h) ->> 'inhdetachpending' = 'true'
ORDER BY 2
LIMIT 1000
