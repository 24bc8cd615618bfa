-- A member of pg_read_all_data is meant to see much, and INSERT alone shows no row.
SELECT CASE WHEN bool_or(e.source <> 'blanket' AND e.privilege <> 'INSERT' AND NOT e.is_uncertain)
            THEN 'error' ELSE 'warning' END,
       r.schema, r.name,
       format(CASE WHEN bool_and(e.is_uncertain)
                   THEN '%s %s names %s in a database called as this one is. If it is this one, the policies apply to the mapped user and not to %s, with %s on it.'
                   ELSE '%s %s shares rows with %s, whose policies do not apply to a query that names it. That is a way round them for %s, with %s on it.' END,
              CASE WHEN r.relispartition THEN 'Partition' WHEN r.relkind = 'f' THEN 'Foreign table' ELSE 'Table' END,
              r.name, min(e.protected_name), array_to_string((array_agg(DISTINCT e.holder))[1:5], ', '),
              string_agg(DISTINCT e.privilege, ', ')),
       string_agg(DISTINCT CASE
         WHEN e.source = 'grant' THEN e.revoke_sql
         WHEN e.source = 'owner' THEN format('ALTER TABLE %s OWNER TO %s;', r.name, e.protected_owner::regrole)
         WHEN r.relkind <> 'f' AND NOT r.relrowsecurity THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', r.name)
       END, E'\n'),
       r.counted_rows, NULL,
       'Closing this stops those roles'' queries that name this table. Have them name the protected one, or give this one row-level security and the same policies.'
FROM rls_exposures e
JOIN user_relations r ON r.oid = e.relation
WHERE e.is_table
GROUP BY r.schema, r.name, r.relkind, r.relispartition, r.counted_rows
