-- Postgres tries permissive policies in reverse order of name. The merged one keeps that order,
-- since a later condition may fail where an earlier one holds.
SELECT 'info', schema, table_name,
       format('Permissive policies %s on %s overlap in role and command. Where they do, a row needs to pass only one of them.',
              string_agg(quote_ident(polname), ', ' ORDER BY oid), table_name),
       CASE WHEN count(DISTINCT (polcmd, polroles)) = 1
            THEN format(E'-- This merges them. If all must hold, use AND.\nALTER POLICY %I ON %s%s%s;\n%s',
                        min(polname) FILTER (WHERE is_first), table_name,
                        ' USING (' || string_agg(using_sql, ' OR ' ORDER BY polname DESC) || ')',
                        -- A policy without WITH CHECK checks new rows by its USING.
                        CASE WHEN count(check_sql) > 0 THEN
                          ' WITH CHECK (' || string_agg(coalesce(check_sql, using_sql), ' OR ' ORDER BY polname DESC) || ')' END,
                        string_agg(format('DROP POLICY %I ON %s;', polname, table_name), E'\n')
                          FILTER (WHERE NOT is_first)) END,
       counted_rows, family,
       CASE WHEN count(DISTINCT (polcmd, polroles)) > 1
            THEN 'Give each role and command one policy, or make those that must all hold AS RESTRICTIVE.'
            WHEN bool_or(has_subselect AND using_sql IS NULL AND polcmd = '*') AND polrelid IN (TABLE tables_on_policy_circles)
            THEN 'A policy may lead back to this table, and once merged Postgres would report infinite recursion. First move that lookup into a SECURITY DEFINER function.'
            WHEN bool_or(oid IN (SELECT oid FROM hoistable_policies))
            THEN 'policy_calls_function_per_row rewrites one of these too, and would undo the merge. Deal with that first, and run this check again.'
            WHEN bool_or(using_sql ~ (TABLE always_true) OR check_sql ~ (TABLE always_true))
            THEN 'One of these is always true, and dropping it after the merge would drop them all. Deal with that first.'
            ELSE min(reprint_doubt) END
FROM (
  SELECT p.*, p.oid = min(p.oid) OVER (PARTITION BY p.polrelid) AS is_first
  FROM user_policies p
  WHERE p.polpermissive AND p.polrelid NOT IN (SELECT polrelid FROM all_user_policies WHERE NOT is_printed)
    AND EXISTS (
      SELECT FROM pg_policy other
      WHERE other.polrelid = p.polrelid AND other.oid <> p.oid AND other.polpermissive
        AND (other.polcmd = p.polcmd OR '*' IN (other.polcmd, p.polcmd))
        AND (other.polroles && p.polroles OR '{0}' IN (other.polroles, p.polroles)))
) overlapping
GROUP BY polrelid, schema, table_name, counted_rows, family
UNION ALL
TABLE skipped_policies
