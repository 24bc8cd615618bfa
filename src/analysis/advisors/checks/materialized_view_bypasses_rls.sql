SELECT CASE WHEN bool_or(e.source = 'grant' AND NOT e.is_uncertain) THEN 'error' ELSE 'warning' END, r.schema, r.name,
       format('Materialized view %s %s what its owner read from %s. No policy applies to that copy, and %s can read it.',
              r.name, CASE WHEN bool_and(e.is_uncertain) THEN 'may store' ELSE 'stores' END,
              min(e.protected_name), array_to_string((array_agg(DISTINCT e.holder))[1:5], ', ')),
       string_agg(DISTINCT e.revoke_sql, E'\n'), r.counted_rows, NULL,
       'A materialized view can have no policies. Unless all of it is meant for those roles, take their access away and give them a view that filters it.'
FROM rls_exposures e
JOIN user_relations r ON r.oid = e.relation
WHERE r.relkind = 'm'
GROUP BY r.schema, r.name, r.counted_rows
