-- What the checks of scoped mode share. They run from the ordinary deployment, which is not told
-- the scoped schema, so they recognise it.

scope_reader AS (
  SELECT oid FROM pg_roles
  WHERE rolname = coalesce(nullif(current_setting('advisors.scope_role', true), ''), 'agent_query_reader')
),

tenant_function AS (
  SELECT p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE n.nspname = 'agent_guard' AND p.proname = 'tenant'
),

-- A view in agent_api, granted to the reader or calling the tenant function, and its neighbours
-- in a schema without tables. A private view beneath another is judged as part of that one.
scoped_views AS (
  WITH marked AS (
    SELECT oid, schema FROM user_relations
    WHERE relkind = 'v'
      AND (schema = 'agent_api'
           OR oid IN (SELECT oid FROM relation_grants WHERE grantee IN (SELECT oid FROM scope_reader))
           OR oid IN (SELECT view FROM view_uses WHERE is_function AND used IN (SELECT oid FROM tenant_function))
              AND (relacl IS NOT NULL OR oid NOT IN (SELECT used FROM view_uses WHERE NOT is_function))))
  SELECT oid, schema, name FROM user_relations
  WHERE relkind = 'v'
    AND (oid IN (SELECT oid FROM marked)
         OR schema IN (SELECT schema FROM marked
                       EXCEPT SELECT schema FROM user_relations WHERE relkind IN ('r', 'p')))
),

-- The scoped views and all views beneath them. `repair_sql` mends both the setting and the barrier,
-- so that the remediation of one finding cannot undo that of the other.
scoped_definitions AS (
  WITH RECURSIVE beneath(oid) AS (
    SELECT oid FROM scoped_views
    UNION
    SELECT u.used FROM beneath JOIN view_uses u ON u.view = beneath.oid AND NOT u.is_function),
  definitions AS MATERIALIZED (
    SELECT c.oid, c.reloptions, rtrim(pg_get_viewdef(c.oid), ';') AS query
    FROM beneath JOIN pg_class c USING (oid) WHERE c.relkind = 'v')
  SELECT d.oid, has.setting AS names_setting, has.barrier AND has.fence AS is_fenced,
         has.setting OR d.oid IN (
           SELECT u.view FROM view_uses u JOIN definitions ON definitions.oid = u.view
           WHERE u.is_function AND u.used NOT IN (SELECT oid FROM tenant_function)
             AND (SELECT coalesce(nullif(prosrc, ''), pg_get_functiondef(oid)) FROM pg_proc WHERE oid = u.used)
                 ~* $$current_setting\s*\(\s*'app\.current_organization_id'$$) AS reads_setting,
         d.query ~ $$\s(WHERE|ON|HAVING)\s.*\magent_guard\.tenant\(\)$$ AS filters,
         format(E'CREATE OR REPLACE VIEW %s WITH (%s) AS\n%s;', d.oid::regclass,
                array_to_string('security_barrier'::text || ARRAY(
                  SELECT o FROM unnest(d.reloptions) o WHERE o LIKE 'security_invoker=%'), ', '),
                format(CASE WHEN has.fence THEN '%s' ELSE E'SELECT * FROM (\n%s\n) fenced OFFSET 0' END,
                       CASE WHEN EXISTS (SELECT FROM tenant_function)
                            THEN regexp_replace(d.query, plain.call, '(SELECT agent_guard.tenant())', 'gi')
                            ELSE d.query END)) AS repair_sql
  FROM definitions d,
       (VALUES ($$current_setting\('app\.current_organization_id'::text(, \w+)?\)$$)) plain(call),
       LATERAL (
         SELECT d.query ~* plain.call AS setting,
                -- Only the outermost query's clauses are indented by one space.
                d.query ~ $$\n OFFSET [^\n]*(\n LIMIT [^\n]*)?\Z$$ AS fence,
                EXISTS (SELECT FROM pg_options_to_table(d.reloptions)
                        WHERE CASE option_name WHEN 'security_barrier' THEN option_value::bool END) AS barrier
       ) has
),

-- Each way from a scoped view down to a table, and what the views on the way do.
-- A barrier counts only at or above a filter: beneath it, it fences every tenant's rows together.
scoped_paths AS (
  WITH RECURSIVE path(view, reached, filtered, fenced, protected) AS (
    SELECT oid, oid, false, false, false FROM scoped_views
    UNION
    SELECT path.view, u.used, path.filtered OR d.filters OR d.reads_setting, path.fenced OR d.is_fenced,
           path.protected OR (path.fenced OR d.is_fenced) AND (d.filters OR d.reads_setting)
    FROM path
    JOIN scoped_definitions d ON d.oid = path.reached
    JOIN view_uses u ON u.view = path.reached
    -- A function that returns rows is as good as a table.
    WHERE NOT u.is_function OR (SELECT proretset FROM pg_proc WHERE oid = u.used))
  SELECT * FROM path WHERE reached NOT IN (SELECT oid FROM scoped_definitions)
)
