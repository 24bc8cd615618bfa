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

-- The scoped views and all views beneath them.
scoped_layers AS (
  WITH RECURSIVE beneath(oid) AS (
    SELECT oid FROM scoped_views
    UNION
    SELECT u.used FROM beneath JOIN view_uses u ON u.view = beneath.oid AND NOT u.is_function)
  SELECT c.oid, c.reloptions, n.nspname::text AS schema, format('%I.%I', n.nspname, c.relname) AS name
  FROM unnest(ARRAY(TABLE beneath)) layer(oid) JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind = 'v'
),

-- A parsed body is searched as it is stored, byte by byte, because printing it takes locks.
plain_setting_functions AS (
  SELECT p.oid FROM pg_proc p
  WHERE p.oid IN (SELECT used FROM view_uses JOIN scoped_layers l ON l.oid = view WHERE is_function)
    AND p.oid NOT IN (SELECT oid FROM tenant_function)
    AND (p.prosrc ~* $$current_setting\s*\(\s*'app\.current_organization_id'$$
         OR strpos(to_jsonb(p) ->> 'prosqlbody', (
              SELECT string_agg(ascii(letter)::text, ' ' ORDER BY n) || ' ]'
              FROM unnest(string_to_array('app.current_organization_id', NULL)) WITH ORDINALITY l(letter, n))) > 0)
),

-- `repair_sql` mends both the setting and the barrier, so that the remediation of one finding
-- cannot undo that of the other.
scoped_definitions AS (
  WITH definitions AS MATERIALIZED (
    SELECT l.*, w.oid AS rule,
           CASE WHEN needs.is_locked THEN NULL
                WHEN (SELECT every(pg_relation_size(one) IS NOT NULL) FROM unnest(needs.relations) one)
                THEN rtrim(pg_get_viewdef(l.oid), ';') END AS query
    FROM scoped_layers l
    JOIN pg_rewrite w ON w.ev_class = l.oid AND w.ev_type = '1'
    JOIN printing_needs needs ON needs.classid = 'pg_rewrite'::regclass AND needs.objid = w.oid),
  -- Views that something other than a tenant may read.
  read_by_others AS (
    SELECT oid FROM scoped_layers EXCEPT SELECT oid FROM scoped_views
    UNION
    SELECT oid FROM all_grants WHERE grantee NOT IN (SELECT oid FROM scope_reader)
    UNION
    SELECT refobjid FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND classid IN ('pg_policy'::regclass, 'pg_proc'::regclass)),
  needed_by_others AS (
    WITH RECURSIVE needed(oid) AS (
      SELECT oid FROM read_by_others
      UNION
      SELECT view FROM view_uses WHERE view NOT IN (SELECT oid FROM scoped_layers)
      UNION
      SELECT u.used FROM needed JOIN view_uses u ON u.view = needed.oid AND NOT u.is_function)
    SELECT unnest(array_agg(oid)) AS oid FROM needed)
  SELECT d.oid, d.schema, d.name, d.query IS NOT NULL AS is_printed,
         has.setting AS names_setting, has.barrier AND has.fence AS is_fenced,
         has.setting OR d.oid IN (
           SELECT view FROM view_uses WHERE is_function AND used IN (SELECT oid FROM plain_setting_functions)
         ) AS reads_setting,
         d.query ~ $$\s(WHERE|ON|HAVING)\s.*\magent_guard\.tenant\(\)$$ AS filters,
         format(E'CREATE OR REPLACE VIEW %s WITH (%s) AS\n%s;', d.name,
                array_to_string('security_barrier'::text || ARRAY(
                  SELECT o FROM unnest(d.reloptions) o WHERE o !~ '^(security_barrier|check_option)='), ', '),
                format(CASE WHEN has.fence THEN '%s' ELSE E'SELECT * FROM (\n%s\n) fenced OFFSET 0' END,
                       CASE WHEN EXISTS (SELECT FROM tenant_function)
                            THEN regexp_replace(d.query, plain.call, '(SELECT agent_guard.tenant())', 'gi')
                            ELSE d.query END)) AS repair_sql,
         CASE WHEN NOT has.fence AND (d.reloptions::text ~ 'check_option=' OR d.oid IN (
                     SELECT oid FROM all_grants WHERE privilege IN ('INSERT', 'UPDATE', 'DELETE')))
              THEN 'The view is set up for writes. With OFFSET 0 it takes none and can have no check option, so give the writers a view of their own first.'
              WHEN has.setting AND d.oid IN (SELECT oid FROM needed_by_others)
              THEN 'Others than the tenants may read this view, and agent_guard.tenant() fails for them. Give them a view of their own first.'
              WHEN d.query ~ unqualifiable.pattern
                   AND d.rule IN (SELECT objid FROM operator_users WHERE classid = 'pg_rewrite'::regclass)
              THEN unqualifiable.doubt END AS repair_doubt
  FROM definitions d, unqualifiable,
       (VALUES ($$current_setting\('app\.current_organization_id'::text(, \w+)?\)$$)) plain(call),
       LATERAL (
         SELECT d.query ~* plain.call AS setting,
                -- Only the outermost query's clauses are indented by one space.
                d.query ~ $$\n OFFSET [^\n]*(\n LIMIT [^\n]*)?\Z$$ AS fence,
                EXISTS (SELECT FROM pg_options_to_table(d.reloptions)
                        WHERE CASE option_name WHEN 'security_barrier' THEN option_value::bool END) AS barrier
       ) has
),

skipped_scoped_views AS (
  SELECT s.* FROM (SELECT array_agg(name ORDER BY name) FROM scoped_definitions WHERE NOT is_printed) l(names),
       LATERAL (SELECT 'skipped', NULL::text, NULL::text,
                       format(reason, cardinality(names), array_to_string(names[1:3], ', ')),
                       advice, 0, NULL::text, NULL::text FROM lock_wording) s
  WHERE names IS NOT NULL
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
    JOIN scoped_definitions d ON d.oid = path.reached AND d.is_printed
    JOIN view_uses u ON u.view = path.reached
    -- A function that returns rows is as good as a table.
    WHERE NOT u.is_function OR (SELECT proretset FROM pg_proc WHERE oid = u.used))
  SELECT * FROM path WHERE reached NOT IN (SELECT oid FROM scoped_definitions)
)
