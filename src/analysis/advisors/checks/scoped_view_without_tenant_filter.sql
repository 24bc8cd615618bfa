SELECT 'error', v.schema, v.name,
       format('Scoped view %s reads rows with no condition that calls agent_guard.tenant(), so unless something else filters them every tenant sees the same ones.', v.name),
       E'-- Compare the tenant column with (SELECT agent_guard.tenant()) in its WHERE clause.\n'
         || '-- If all tenants share these rows, say so: WHERE (SELECT agent_guard.tenant()) IS NOT NULL.',
       0, NULL, NULL
FROM scoped_views v
WHERE v.oid IN (SELECT view FROM scoped_paths WHERE NOT filtered)
UNION ALL
TABLE skipped_scoped_views
