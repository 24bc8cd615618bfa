SELECT 'error', v.schema, v.name,
       format('Scoped view %s does not filter on agent_guard.tenant(), so every tenant sees all its rows.', v.name),
       E'-- Compare the tenant column with (SELECT agent_guard.tenant()) in its WHERE clause.\n'
         || '-- If all tenants share these rows, say so: WHERE (SELECT agent_guard.tenant()) IS NOT NULL.',
       0, NULL
FROM scoped_views v
WHERE v.oid IN (SELECT view FROM scoped_paths WHERE NOT filtered)
