WITH bypassing AS (
  SELECT route.relation, bool_and(route.is_uncertain) AS filters,
         array_to_string((array_agg(DISTINCT p.name))[1:5], ', ') AS tables
  FROM rls_routes route JOIN guarded_tables p ON p.oid = route.protected
  WHERE route.rule IS NULL AND NOT route.is_table
  GROUP BY 1
),
over_definers AS (
  SELECT u.view FROM view_uses u JOIN pg_proc p ON p.oid = u.used AND u.is_function WHERE p.prosecdef AND p.proretset
),
exposed AS (
  SELECT relation, bool_or(source = 'grant') AS is_granted, bool_or(source = 'grant' AND NOT is_uncertain) AS is_open,
         array_to_string((array_agg(DISTINCT holder))[1:5], ', ') AS holders
  FROM rls_exposures WHERE rule IS NULL GROUP BY 1
)
SELECT CASE WHEN e.is_open THEN 'error' WHEN e.is_granted OR NOT b.filters THEN 'warning' ELSE 'info' END,
       v.schema, v.name,
       format('View %s reaches %s with an owner''s rights, so the policies there do not bind its readers. %s %s',
              v.name, b.tables,
              CASE WHEN b.filters THEN 'A function on the way, or a condition that depends on who asks, may or may not hide as much.'
                   ELSE 'They get whichever rows its query selects.' END,
              coalesce('It is open to ' || e.holders || '.', 'No role that the policies restrict has a grant on it.')),
       CASE WHEN current_setting('server_version_num')::int >= 150000 AND v.oid NOT IN (TABLE over_definers)
            THEN format('ALTER VIEW %s SET (security_invoker = true);', v.name) END,
       0, NULL,
       CASE WHEN v.oid IN (TABLE over_definers)
            THEN 'It reads from a SECURITY DEFINER function. Check that this filters as the policies do, or make it and the view run as their caller.'
            WHEN current_setting('server_version_num')::int < 150000
            THEN 'Give the view to an owner to whom the policies apply. Its readers then get only the rows that those allow.'
            WHEN v.oid IN (TABLE relations_in_shared_use) OR v.oid IN (TABLE relations_built_on)
                 OR v.relowner IN (SELECT roleid FROM pg_auth_members WHERE member IN (SELECT oid FROM ordinary_roles))
            THEN 'Whoever reads the view, even through another view or a policy, would need grants on what it reads, and get only the rows that the policies allow.' END
FROM bypassing b
JOIN user_relations v ON v.oid = b.relation AND v.relkind = 'v'
LEFT JOIN exposed e USING (relation)
-- Scoped views run as their owner by design, and have checks of their own.
WHERE v.oid NOT IN (SELECT oid FROM scoped_views)
  AND (e.is_granted OR v.oid NOT IN (SELECT oid FROM scoped_layers))
