-- On a partition this is the usual way to allow access through the parent only.
SELECT 'info', schema, name,
       format('%s has row-level security on and no permissive policy, so ordinary roles see no rows.', name),
       format(E'-- This records that it is meant. To open the table, replace false with a condition.\nCREATE POLICY no_access ON %s USING (false);', name),
       reltuples, NULL
FROM user_relations r
WHERE relrowsecurity AND NOT relispartition
  AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = r.oid AND polpermissive)
