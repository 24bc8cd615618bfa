-- This continues the WITH list of connections.sql. It ends in `conflicts`, which says what each
-- waiter asks for, and what its first blocker and each root hold on the same thing.
locks AS MATERIALIZED (
  -- A prepared transaction's locks have no pid. A parallel worker's count as its leader's.
  SELECT coalesce(leader_pid, pid, 0) AS pid, pid AS own_pid, virtualtransaction, locktype, mode, granted,
         CASE WHEN database IN (0, (TABLE here)) THEN relation END AS relation,
         database, classid, objid, objsubid, transactionid,
         (locktype, database, relation, page, tuple, virtualxid, transactionid, classid, objid, objsubid)::text AS tag,
         array_position('{AccessShareLock,RowShareLock,RowExclusiveLock,ShareUpdateExclusiveLock,ShareLock,
                          ShareRowExclusiveLock,ExclusiveLock,AccessExclusiveLock}'::text[], mode) AS level
  FROM pg_locks LEFT JOIN (SELECT pid, leader_pid FROM pg_stat_activity) a USING (pid)
  WHERE EXISTS (TABLE waiting)
),
pairs AS (
  SELECT pid, pids[1] AS blocker FROM direct
  UNION
  SELECT pid, blocker FROM waits WHERE blocker NOT IN (SELECT pid FROM waiting)
),
table_locks AS MATERIALIZED (
  SELECT DISTINCT pid, relation, level FROM locks JOIN pg_class c ON c.oid = relation
  WHERE locktype = 'relation' AND granted AND level BETWEEN 2 AND 4 AND relkind IN ('r', 'm')
),
-- A wait for a transaction names no table, so its other locks must tell.
clues AS (
  -- The first in the queue for a row holds a lock on it.
  SELECT pid, 'transactionid' AS locktype, 1 AS rank, relation FROM locks WHERE locktype = 'tuple' AND granted
  UNION
  -- One that would insert the same key, or strengthen its lock, holds none. But it and its blocker
  -- both write to that table.
  SELECT pairs.pid, locktype, 2, mine.relation
  FROM pairs JOIN table_locks mine USING (pid)
  JOIN table_locks theirs ON (theirs.pid, theirs.relation) = (blocker, mine.relation),
  unnest('{transactionid,spectoken}'::text[]) locktype
  UNION
  -- Work done CONCURRENTLY waits for older transactions.
  SELECT pid, 'virtualxid', 1, relation FROM table_locks WHERE level = 4
),
best_clues AS (
  SELECT DISTINCT ON (pid, locktype) pid, locktype,
         (array_agg(relation::regclass::text ORDER BY relation::regclass::text))[1:5] AS tables
  FROM clues GROUP BY pid, locktype, rank ORDER BY pid, locktype, rank
),
prepared AS (
  SELECT virtualtransaction, quote_literal(gid) AS gid, x.owner::text, x.database::text
  FROM locks JOIN pg_prepared_xacts x ON x.transaction = transactionid
  WHERE pid = 0
),
conflicts AS (
  SELECT DISTINCT ON (pairs.pid, blocker) pairs.pid, blocker, json_build_object(
           'pid', pairs.pid, 'blocker', blocker, 'lock_type', wanted.locktype,
           'tables', CASE WHEN wanted.relation IS NULL THEN coalesce(best_clues.tables, '{}')
                          ELSE ARRAY[coalesce(i.indrelid, wanted.relation)::regclass::text] END,
           'index', i.indexrelid::regclass::text,
           'object', CASE WHEN wanted.locktype = 'advisory' AND wanted.objsubid = 1
                          THEN ((wanted.classid::int8 << 32) | wanted.objid::int8)::text
                          WHEN wanted.locktype = 'advisory'
                          THEN format('(%s, %s)', wanted.classid::int4, wanted.objid::int4)
                          WHEN wanted.locktype = 'object' AND wanted.database IN (0, (TABLE here))
                               -- pg_describe_object fails on other kinds of object, such as a
                               -- role's settings.
                               AND wanted.classid::regclass::text ~ '^pg_(authid|database|namespace|type|proc|extension)$'
                          THEN pg_describe_object(wanted.classid, wanted.objid, 0) END,
           'wanted_mode', wanted.mode, 'blocker_mode', theirs.mode, 'blocker_is_queued', theirs.granted IS FALSE,
           'prepared', CASE WHEN prepared.gid IS NOT NULL THEN to_json(prepared) END) AS wait
  FROM pairs
  JOIN locks wanted ON wanted.own_pid = pairs.pid AND NOT wanted.granted
  LEFT JOIN locks theirs ON (theirs.pid, theirs.tag) = (blocker, wanted.tag)
    -- The array lists, for each level of lock, the levels that conflict with it.
    AND strpos(('{8,78,5678,45678,34678,345678,2345678,12345678}'::text[])[wanted.level], theirs.level::text) > 0
  LEFT JOIN prepared ON prepared.virtualtransaction = theirs.virtualtransaction AND theirs.pid = 0
  LEFT JOIN best_clues ON (best_clues.pid, best_clues.locktype) = (pairs.pid, wanted.locktype)
  LEFT JOIN pg_index i ON i.indexrelid = wanted.relation
  ORDER BY pairs.pid, blocker, theirs.granted DESC, theirs.level DESC, prepared.gid
)
