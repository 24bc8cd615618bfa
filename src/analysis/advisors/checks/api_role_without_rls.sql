-- The roles that an HTTP API, such as Supabase's or PostgREST, takes on for whoever calls it.
WITH RECURSIVE api_role AS (
  SELECT oid, name FROM ordinary_roles
  WHERE name ~* '(^|[^a-z])(anon|anonymous|authenticated)($|[^a-z])'
     OR name IN (SELECT quote_ident(btrim(listed))
                 FROM regexp_split_to_table(current_setting('advisors.api_roles', true), ',') listed)
     OR name IN (SELECT quote_ident(substring(setting FROM '^pgrst[.]db_anon_role=(.*)'))
                 FROM pg_db_role_setting, unnest(setconfig) setting
                 WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
),
opened AS (
  SELECT g.*, r.oid AS role, r.name AS role_name
  FROM relation_grants g JOIN heirs USING (grantee) JOIN api_role r ON r.oid = ANY (heirs.roles)
  WHERE g.privilege IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE') AND g.relkind <> 'S'
    AND (g.relkind <> 'm' OR g.privilege = 'SELECT') AND has_schema_privilege(r.oid, g.relnamespace, 'USAGE')
),
-- What each view reads with an owner's rights. A materialized view stores whatever lies beneath it.
beneath(view, relation, is_stored) AS (
  SELECT DISTINCT oid, oid, relkind = 'm' FROM opened WHERE relkind IN ('v', 'm')
  UNION
  SELECT b.view, u.used, b.is_stored OR (SELECT relkind = 'm' FROM pg_class WHERE oid = u.used)
  FROM beneath b JOIN view_uses u ON u.view = b.relation AND NOT u.is_function
  WHERE b.is_stored OR b.relation NOT IN (TABLE invoker_views)
),
-- A view adds nothing to a table that the role may read anyway, and a protected table has other checks.
exposed AS (
  SELECT o.*, NULL AS source FROM opened o JOIN pg_class c USING (oid)
  WHERE o.relkind IN ('r', 'p', 'f') AND NOT c.relrowsecurity
    AND NOT (c.relispartition AND (SELECT relrowsecurity FROM pg_class WHERE oid = pg_partition_root(c.oid)))
  UNION ALL
  SELECT o.*, t.oid::regclass::text FROM opened o JOIN beneath b ON b.view = o.oid JOIN pg_class t ON t.oid = b.relation
  WHERE t.relkind IN ('r', 'p', 'f') AND t.oid >= 16384 AND NOT t.relrowsecurity
    AND NOT (has_schema_privilege(o.role, t.relnamespace, 'USAGE') AND has_any_column_privilege(o.role, t.oid, 'SELECT'))
)
SELECT CASE WHEN min(source) IS NULL THEN 'error' ELSE 'warning' END, schema, name,
       format('%s %s, and the API''s callers have %s on it as %s. %s', name,
              coalesce('shows rows of ' || min(source) || ', which has no row-level security', 'has no row-level security'),
              string_agg(DISTINCT privilege, ', '), array_to_string((array_agg(DISTINCT role_name))[1:5], ', '),
              CASE WHEN min(source) IS NULL THEN 'Each of them reaches every row.' ELSE 'Each of them reaches all that its query selects.' END),
       CASE WHEN relkind IN ('r', 'p') THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', name)
            ELSE string_agg(DISTINCT format('%sREVOKE ALL ON %s FROM %s CASCADE;%s', as_grantor, name,
                   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, as_self), E'\n') END,
       bool_or(privilege <> 'SELECT')::int, family,
       CASE WHEN relkind IN ('r', 'p')
            THEN 'Every role but the owner would then get only the rows that a policy allows. First write one for each use that is meant.'
            ELSE 'It can have no policies. Unless all of it is meant for every caller of the API, take their access away.' END
FROM exposed
GROUP BY schema, name, family, relkind
