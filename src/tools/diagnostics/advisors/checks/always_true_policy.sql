-- Opening a table to readers or to named roles is often meant, so that is only info.
SELECT CASE WHEN p.polroles = '{0}' AND p.polcmd <> 'r' THEN 'warning' ELSE 'info' END,
       p.schema, format('%I on %s', p.polname, p.table_name),
       format('Policy %I on %s is always true: %s may %s any row, whatever other policies say.',
              p.polname, p.table_name,
              CASE WHEN p.polroles = '{0}' THEN 'every role with a grant'
                   ELSE array_to_string(p.polroles::regrole[], ', ') END,
              CASE WHEN p.polcmd = 'r' THEN 'read' WHEN p.polcmd = 'd' THEN 'delete'
                   WHEN p.polcmd = '*' AND p.using_sql ~ always.pattern THEN 'read or change' ELSE 'write' END),
       format(E'-- First create a policy with a real condition, or these roles lose access.\nDROP POLICY %I ON %s;',
              p.polname, p.table_name),
       p.reltuples, p.family || p.polname
FROM user_policies p, (VALUES ($$^(?:true|\((\d+) = \1\)|\(true OR .*\)|\(.* OR true\))\Z$$)) always(pattern)
WHERE p.polpermissive AND (p.using_sql ~ always.pattern OR p.check_sql ~ always.pattern)
  -- A restrictive policy needs a permissive one to narrow, and `true` is the usual choice.
  AND NOT EXISTS (
    SELECT FROM pg_policy narrow
    WHERE narrow.polrelid = p.polrelid AND NOT narrow.polpermissive AND narrow.polcmd IN ('*', p.polcmd)
      AND (narrow.polroles = '{0}' OR narrow.polroles @> p.polroles))
