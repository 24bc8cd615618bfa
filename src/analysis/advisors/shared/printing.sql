-- What can go wrong in measuring an object or printing its definition.

-- A lock that is only awaited counts, since ours would queue behind it.
locked_relations AS (
  SELECT relation FROM pg_locks
  WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  UNION ALL
  -- This adds no row, but sets a timeout. A lock that is taken later then ends this attempt, before a
  -- deadlock could end the other transaction.
  SELECT 0 WHERE set_config('lock_timeout', '400ms', true) IS NULL
),

-- Printing a policy, or the rule behind a view, locks each of these relations, and fails if one is
-- gone. So ask for their sizes just before: that of a dropped relation is null.
printing_needs AS (
  SELECT classid, objid, array_agg(DISTINCT refobjid) AS relations,
         bool_or(refobjid IN (TABLE locked_relations)) AS is_locked
  FROM pg_depend
  WHERE refclassid = 'pg_class'::regclass AND classid IN ('pg_policy'::regclass, 'pg_rewrite'::regclass)
    AND objid >= 16384
  GROUP BY classid, objid
),

lock_wording AS (
  SELECT 'Left out %s that another transaction has locked or dropped, or that read such a relation: %s.' AS reason,
         '-- Run the check again when that transaction has ended.' AS advice
),

operator_users AS (
  SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_operator'::regclass
),

-- Syntax that is printed without its operator's schema, and so may be read back as another.
unqualifiable AS (
  SELECT $$IS DISTINCT FROM|NULLIF\(|CASE [^\n]|USING \($$ AS pattern,
         'This compares with an operator whose schema cannot be written out. Run it with that schema on the search_path.' AS doubt
)
