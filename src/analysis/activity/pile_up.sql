-- This continues the WITH list of connections.sql. A request for a strong lock on a table, such as
-- an ALTER makes, stops every later use of that table even while it is itself still waiting.
strong_requests AS (
  SELECT tag, relation, array_agg(DISTINCT pid) AS pids FROM locks
  WHERE locktype = 'relation' AND NOT granted AND level >= 5 AND relation IS NOT NULL
  GROUP BY tag, relation
),
-- This counts only those that would go on if the strong requests were cancelled.
pile_up AS (
  SELECT strong.relation::regclass::text AS table, pids, count(DISTINCT locks.pid) AS behind
  FROM strong_requests strong
  JOIN locks ON locks.tag = strong.tag AND NOT granted AND level < 5
  JOIN waiting ON waiting.pid = own_pid AND blockers <@ pids
  GROUP BY strong.relation, pids
  -- To cancel more statements than that would free is no gentle way out.
  HAVING cardinality(pids) <= least(count(DISTINCT locks.pid), 10)
  ORDER BY behind DESC, 1 LIMIT 1
)
