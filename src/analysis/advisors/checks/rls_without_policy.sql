-- On a partition this is the usual way to allow access through the parent only.
SELECT 'info', r.schema, r.name,
       format('%s has row-level security on and no permissive policy, so the roles that it binds see no rows.', r.name),
       format(E'-- This records that it is meant. To open the table, replace false with a condition.\nCREATE POLICY %I ON %s USING (false);',
              CASE WHEN bool_or(p.polname = 'no_access') THEN 'no_access_' || r.oid ELSE 'no_access' END, r.name),
       r.counted_rows, NULL,
       CASE WHEN bool_or(strpos(concat(p.polqual, p.polwithcheck), '{SUBLINK') > 0)
            THEN 'Any permissive policy brings the restrictive ones into play. Their sub-selects may then fail, for want of a grant or by recursion.' END
FROM user_relations r
LEFT JOIN pg_policy p ON p.polrelid = r.oid
WHERE r.relrowsecurity AND NOT r.relispartition
GROUP BY r.oid, r.schema, r.name, r.counted_rows
HAVING bool_or(p.polpermissive) IS NOT TRUE
