SELECT 'error', schema, name,
       format('%s has policies, but row-level security is off, so none applies.', name),
       format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', name),
       counted_rows, family,
       CASE WHEN oid IN (TABLE relations_in_shared_use)
            THEN 'Roles that use this table would get only the rows that a policy allows them, and none if no policy covers them. Check that each role and command has one.' END
FROM user_relations r
WHERE NOT relrowsecurity AND EXISTS (SELECT FROM pg_policy WHERE polrelid = r.oid)
