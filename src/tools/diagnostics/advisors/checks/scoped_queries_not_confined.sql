SELECT 'error', 'agent_guard', 'agent_guard.confined',
       format('The function agent_guard.confined %s, so tenants'' queries are not confined: one can read or end another''s.',
              CASE WHEN count(p.oid) = 0 THEN 'is missing'
                   WHEN NOT bool_and(p.prosecdef) THEN 'is not SECURITY DEFINER'
                   ELSE 'belongs to a superuser or to a role that can log in' END),
       '-- Deploy the current Worker first, then run sql/scope.sql again with the same key.', 0, NULL, NULL
FROM pg_proc p
JOIN pg_namespace n ON n.oid = p.pronamespace
JOIN pg_roles owner ON owner.oid = p.proowner
WHERE n.nspname = 'agent_guard' AND p.proname = 'confined'
HAVING EXISTS (SELECT FROM tenant_function)
   AND bool_and(p.prosecdef AND NOT owner.rolsuper AND NOT owner.rolcanlogin) IS NOT TRUE
