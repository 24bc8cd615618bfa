SELECT 'info', schema, table_name,
       format('Permissive policies %s on %s apply to the same role and command. A row needs to pass only one of them.',
              string_agg(quote_ident(polname), ', ' ORDER BY oid), table_name),
       CASE WHEN count(DISTINCT (polcmd, polroles)) > 1
            THEN '-- Give each role and command one policy, or make those that must all hold AS RESTRICTIVE.'
            ELSE format(E'-- This merges them and keeps access as it is. If all must hold, use AND.\nALTER POLICY %I ON %s%s%s;\n%s',
                        min(polname) FILTER (WHERE is_first), table_name,
                        ' USING (' || string_agg(using_sql, ' OR ' ORDER BY oid) || ')',
                        -- A policy without WITH CHECK checks new rows by its USING.
                        CASE WHEN count(check_sql) > 0 THEN
                          ' WITH CHECK (' || string_agg(coalesce(check_sql, using_sql), ' OR ' ORDER BY oid) || ')' END,
                        string_agg(format('DROP POLICY %I ON %s;', polname, table_name), E'\n')
                          FILTER (WHERE NOT is_first)) END,
       reltuples, family
FROM (
  SELECT p.*, p.oid = min(p.oid) OVER (PARTITION BY p.polrelid) AS is_first
  FROM user_policies p
  WHERE p.polpermissive AND EXISTS (
    SELECT FROM pg_policy other
    WHERE other.polrelid = p.polrelid AND other.oid <> p.oid AND other.polpermissive
      AND (other.polcmd = p.polcmd OR '*' IN (other.polcmd, p.polcmd))
      AND (other.polroles && p.polroles OR '{0}' IN (other.polroles, p.polroles)))
) overlapping
GROUP BY schema, table_name, reltuples, family
