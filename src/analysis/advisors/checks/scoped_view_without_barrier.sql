SELECT 'error', v.schema, v.name,
       format('Scoped view %s needs both security_barrier and OFFSET 0. Without them, errors and statistics can give away other tenants'' values.', v.name),
       d.repair_sql, 0, NULL, d.repair_doubt
FROM scoped_views v
JOIN scoped_definitions d USING (oid)
WHERE v.oid IN (SELECT view FROM scoped_paths WHERE CASE WHEN filtered THEN NOT protected ELSE NOT fenced END)
UNION ALL
TABLE skipped_scoped_views
