SELECT 'warning', (SELECT schema FROM saved_request), f.oid::regprocedure::text,
       format('PUBLIC may execute %s, so it is a saved tool of every login that may use its schema.', f.oid::regprocedure),
       format('REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC;', f.oid::regprocedure), 0, NULL,
       'First grant EXECUTE to the logins that should keep it.'
FROM saved_functions f
WHERE EXISTS (SELECT FROM aclexplode(coalesce(f.proacl, acldefault('f', f.proowner))) WHERE grantee = 0)
UNION ALL
SELECT 'error', nspname, quote_ident(nspname),
       format('PUBLIC may CREATE in schema %I, so any role can publish a saved tool, with a description that models read.', nspname),
       format('REVOKE CREATE ON SCHEMA %I FROM PUBLIC;', nspname), 1, NULL,
       'First grant CREATE to the role that runs your migrations.'
FROM pg_namespace
WHERE nspname = (SELECT schema FROM saved_request)
  AND EXISTS (SELECT FROM aclexplode(nspacl) WHERE grantee = 0 AND privilege_type = 'CREATE')
