SELECT 'error', schema, name,
       format('%s has policies, but row-level security is off, so none applies.', name),
       format(E'-- Roles that no policy covers then see no rows.\nALTER TABLE %s ENABLE ROW LEVEL SECURITY;', name),
       reltuples, family
FROM user_relations r
WHERE NOT relrowsecurity AND EXISTS (SELECT FROM pg_policy WHERE polrelid = r.oid)
