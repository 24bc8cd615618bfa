SELECT CASE WHEN counted_rows > 10000 THEN 'warning' ELSE 'info' END,
       schema, format('%I on %s', polname, table_name),
       format('Policy %I on %s calls %s outside a sub-select, so it may run for each row and not once a query.',
              polname, table_name, call),
       format('ALTER POLICY %I ON %s%s%s;', polname, table_name,
              ' USING (' || hoisted_using || ')', ' WITH CHECK (' || hoisted_check || ')'),
       counted_rows, family || polname,
       CASE WHEN polcmd IN ('r', '*') AND NOT has_subselect AND polrelid IN (TABLE tables_on_policy_circles)
            THEN 'A policy may lead back to this table, and with a sub-select here Postgres would then report infinite recursion. First move that lookup into a SECURITY DEFINER function.'
            WHEN calls_volatile
            THEN 'It calls a VOLATILE function, which may answer differently for each row. If it does not, declare it STABLE.'
            ELSE reprint_doubt END
FROM hoistable_policies
UNION ALL
TABLE skipped_policies
