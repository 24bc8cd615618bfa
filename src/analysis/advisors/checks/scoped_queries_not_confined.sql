-- Each role that may call the tenant function needs a function of its own to run inside.
SELECT 'error', 'agent_guard', format('agent_guard.%I', wanted.name),
       format('The function agent_guard.%I %s, so the queries of tenants are not confined: one can read or end another''s.',
              wanted.name,
              CASE WHEN p.oid IS NULL THEN 'is missing'
                   WHEN NOT p.prosecdef THEN 'is not SECURITY DEFINER'
                   ELSE 'does not belong to that role, or the role can log in' END),
       '-- Deploy the current Worker first, then run sql/scope.sql again with the same key.', 0, NULL, NULL
FROM pg_proc tenant
CROSS JOIN aclexplode(tenant.proacl) granted
JOIN pg_roles reader ON reader.oid = granted.grantee AND reader.oid <> tenant.proowner
CROSS JOIN LATERAL (SELECT concat('run_as_', reader.rolname)::name) wanted(name)
LEFT JOIN pg_proc p ON p.pronamespace = tenant.pronamespace AND p.proname = wanted.name
WHERE tenant.oid IN (SELECT oid FROM tenant_function)
  AND (p.prosecdef AND p.proowner = reader.oid AND NOT reader.rolcanlogin) IS NOT TRUE
