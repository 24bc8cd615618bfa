-- Opening a table to readers or to named roles is often meant, so that is only info.
SELECT CASE WHEN p.polroles = '{0}' AND p.polcmd <> 'r' THEN 'warning' ELSE 'info' END,
       p.schema, format('%I on %s', p.polname, p.table_name),
       format('Policy %I on %s has a condition that is always true: it lets %s %s, whatever other permissive policies say.',
              p.polname, p.table_name,
              CASE WHEN p.polroles = '{0}' THEN 'every role with a grant'
                   ELSE array_to_string(p.polroles::regrole[], ', ') END,
              CASE WHEN (p.using_sql ~ always.pattern) IS NOT TRUE THEN 'write any values'
                   WHEN p.polcmd = 'r' THEN 'read any row' WHEN p.polcmd = 'd' THEN 'delete any row'
                   WHEN p.polcmd = 'w' THEN 'update any row' ELSE 'reach any row' END),
       format('DROP POLICY %I ON %s;', p.polname, p.table_name),
       p.counted_rows, p.family || p.polname,
       CASE WHEN p.polrelid IN (TABLE relations_in_shared_use)
            THEN 'Roles that rely on this policy would lose their access. First create one with a real condition for them.' END
FROM user_policies p, always_true always
WHERE p.polpermissive AND (p.using_sql ~ always.pattern OR p.check_sql ~ always.pattern)
  -- A restrictive policy needs a permissive one to narrow, and `true` is the usual choice.
  AND NOT EXISTS (
    SELECT FROM pg_policy narrow
    WHERE narrow.polrelid = p.polrelid AND NOT narrow.polpermissive AND narrow.polcmd IN ('*', p.polcmd)
      AND (narrow.polroles = '{0}' OR narrow.polroles @> p.polroles))
UNION ALL
TABLE skipped_policies
