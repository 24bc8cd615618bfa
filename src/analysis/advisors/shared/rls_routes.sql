-- The ways to a protected table's rows on which its policies do not apply. Policies bind only a
-- query that names their own table, and only the role whose rights it uses there.
--
-- The planner's estimates for recursive queries multiply into billions, and it then rescans sets
-- that it thinks too large to hash. Passing a result through an array or JSON resets the estimate.

-- `exempt` is the owner, unless forced to obey. `open_to` may read every row by a policy of `true`.
guarded_tables AS (
  SELECT c.oid, c.relowner, format('%I.%I', n.nspname, c.relname) AS name, p.polrelid IS NOT NULL AS has_policy,
         CASE WHEN c.relforcerowsecurity THEN '{}' ELSE ARRAY[c.relowner] END AS exempt,
         CASE WHEN p.is_narrowed THEN '{}' ELSE coalesce(p.open_to, '{}') END AS open_to
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN (
    SELECT polrelid, bool_or(NOT polpermissive AND polcmd IN ('r', '*')) AS is_narrowed,
           array_agg(role) FILTER (WHERE polcmd IN ('r', '*') AND polqual::text LIKE '{CONST %[ 1 %') AS open_to
    FROM (SELECT *, unnest(polroles) AS role FROM pg_policy) each_role GROUP BY polrelid
  ) p ON p.polrelid = c.oid
  WHERE c.relrowsecurity
),

-- Each protected table, and the tables that show its rows: its partitions and children, whatever
-- those belong to, and foreign tables that seem to point back at it. `unbound` are the roles that
-- nothing holds back there, with 0 for all.
rls_relatives AS (
  WITH RECURSIVE below(relation, protected) AS (
    SELECT oid, oid FROM guarded_tables
    UNION
    SELECT i.inhrelid, below.protected FROM below JOIN pg_inherits i ON i.inhparent = below.relation),
  related(relation, protected) AS (
    TABLE below
    UNION
    SELECT i.inhparent, related.protected FROM related JOIN pg_inherits i ON i.inhrelid = related.relation),
  pairs AS (
    SELECT unnest(array_agg(relation)) AS relation, unnest(array_agg(protected)) AS protected FROM related)
  SELECT r.relation, r.protected, false AS is_guess,
         CASE WHEN own.oid IS NULL THEN '{0}'
              WHEN own.oid = p.oid THEN own.exempt || CASE WHEN 0 <> ALL (own.open_to) THEN own.open_to END
              ELSE own.exempt || own.open_to END AS unbound
  FROM pairs r
  JOIN guarded_tables p ON p.oid = r.protected
  LEFT JOIN guarded_tables own ON own.oid = r.relation
  -- Security with no policy on a partition only says that the way in is its parent.
  WHERE own.oid IS NULL OR own.oid = p.oid OR p.has_policy AND (own.open_to <> '{}' OR own.relowner <> p.relowner)
  UNION ALL
  SELECT f.ftrelid, p.oid, true, '{0}'
  FROM pg_foreign_table f
  JOIN pg_foreign_server s ON s.oid = f.ftserver AND 'dbname=' || current_database() = ANY (s.srvoptions)
  JOIN pg_class c ON c.oid = f.ftrelid
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN guarded_tables p ON p.name = format('%I.%I',
    coalesce((SELECT option_value FROM pg_options_to_table(f.ftoptions) WHERE option_name = 'schema_name'), n.nspname),
    coalesce((SELECT option_value FROM pg_options_to_table(f.ftoptions) WHERE option_name = 'table_name'), c.relname))
),

-- Views with a condition that depends on who asks, their own or that of a view they join. It is
-- read from the stored tree, which takes no lock: conditions come before the last select list.
self_filtering_views AS (
  WITH RECURSIVE climb(oid) AS (
    SELECT relation FROM rls_relatives
    UNION
    SELECT u.view FROM climb JOIN view_uses u ON u.used = climb.oid AND NOT u.is_function),
  above AS (SELECT unnest(array_agg(oid)) AS oid FROM climb),
  conditions AS MATERIALIZED (
    SELECT ev_class AS oid, concat(
             CASE WHEN starts > 0 THEN substr(left(tree, -strpos(reverse(tree), reverse(':targetList'))), starts) END,
             substr(tree, nullif(strpos(tree, ':havingQual {'), 0))) AS tree
    -- The fence keeps the planner from unpacking the stored tree again for each use.
    FROM (SELECT ev_class, ev_action::text || '' AS tree, strpos(ev_action::text, ':quals {') AS starts FROM pg_rewrite
          WHERE ev_type = '1' AND ev_class IN (
            TABLE above UNION SELECT used FROM view_uses JOIN above ON above.oid = view) OFFSET 0) stored),
  asking AS (
    -- These numbers stand for CURRENT_ROLE, CURRENT_USER, USER and SESSION_USER.
    SELECT oid FROM conditions WHERE tree ~ '\{SQLVALUEFUNCTION :op (9|10|11|12) '
    UNION
    SELECT c.oid
    FROM (SELECT oid, (regexp_matches(tree, ':funcid (\d+)', 'g'))[1]::oid AS function FROM conditions) c
    JOIN pg_proc p ON p.oid = c.function
    WHERE p.oid >= 16384 AND p.provolatile <> 'i'
       OR p.proname IN ('current_setting', 'pg_has_role', 'current_user', 'session_user', 'getpgusername'))
  SELECT unnest(ARRAY(
    TABLE asking
    UNION
    SELECT c.oid FROM conditions c JOIN view_uses u ON u.view = c.oid
    WHERE c.tree <> '' AND u.used IN (TABLE asking) AND u.used NOT IN (TABLE above))) AS oid
),

-- Each step from a relation up to a view or rule that names it, and whose rights it uses.
rls_steps AS MATERIALIZED (
  SELECT DISTINCT d.refobjid AS used, c.oid AS relation, c.relkind, c.relowner,
         o.rolsuper OR o.rolbypassrls AS owner_bypasses, CASE WHEN w.ev_type <> '1' THEN w.oid END AS rule,
         c.oid IN (TABLE invoker_views) AS is_invoker,
         c.relkind = 'v' AND w.ev_type = '1' AND c.oid IN (TABLE self_filtering_views) AS may_filter
  FROM pg_rewrite w
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
  JOIN pg_class c ON c.oid = w.ev_class
  JOIN pg_roles o ON o.oid = c.relowner
  WHERE d.refobjid <> c.oid AND c.oid >= 16384 AND w.ev_enabled IN ('O', 'A')
  UNION ALL
  -- A step may also go through a function that returns rows, does not run as the reader, and appears to name
  -- the relation.
  SELECT named.used, c.oid, c.relkind, p.proowner, o.rolsuper OR o.rolbypassrls, NULL, false, true
  FROM view_uses u
  JOIN pg_class c ON c.oid = u.view
  JOIN pg_proc p ON p.oid = u.used AND u.is_function AND (p.prosecdef OR c.relkind = 'm')
  JOIN pg_roles o ON o.oid = p.proowner
  JOIN (SELECT objid, refobjid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_class'::regclass
        UNION
        SELECT body.oid, t.oid
        FROM (SELECT oid, regexp_split_to_table(lower(prosrc), '\W+') AS word FROM pg_proc
              WHERE oid >= 16384 AND proretset AND oid IN (SELECT used FROM view_uses WHERE is_function)) body
        JOIN pg_class t ON lower(t.relname) = body.word COLLATE "C") named(function, used) ON named.function = p.oid
  WHERE p.proretset
),

-- A view with security_invoker uses its reader's rights even beneath another view, so it ends a
-- leak. A materialized view stores the rows, so it starts one whatever lies beneath.
rls_routes AS (
  WITH RECURSIVE route(relation, rule, protected, unbound, is_table, is_uncertain) AS (
    SELECT relation, NULL::oid, protected, unbound, true, is_guess FROM rls_relatives
    UNION
    SELECT s.relation, s.rule, route.protected,
           CASE WHEN s.relkind = 'm' THEN '{0}'
                WHEN s.is_invoker AND s.rule IS NULL THEN '{}'
                WHEN (has_any_column_privilege(s.relowner, s.used, 'SELECT') OR s.rule IS NOT NULL)
                     AND (route.is_table AND s.owner_bypasses OR EXISTS (
                            SELECT FROM unnest(route.unbound) u
                            WHERE CASE u WHEN 0 THEN true ELSE pg_has_role(s.relowner, u, 'USAGE') END))
                THEN '{0}' ELSE '{}' END::oid[],
           false, s.may_filter OR route.is_uncertain AND s.relkind <> 'm'
    FROM route JOIN rls_steps s ON s.used = route.relation
    WHERE route.rule IS NULL)
  SELECT * FROM json_to_recordset((SELECT json_agg(route) FROM route WHERE unbound <> '{}' AND relation <> protected))
    AS route(relation oid, rule oid, protected oid, unbound oid[], is_table bool, is_uncertain bool)
),

-- The privileges by which a role that the policies bind can take a route. `source` says whether
-- it holds them by a grant, as the owner or through a built-in role.
rls_exposures AS (
  WITH entries AS (
    SELECT route.*, r.name, r.relkind, r.relowner FROM rls_routes route JOIN user_relations r ON r.oid = route.relation),
  holders AS (
    SELECT oid, grantee, privilege, 'grant' AS source, as_grantor, as_self FROM all_grants
    WHERE privilege IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
    UNION ALL
    SELECT DISTINCT relation, relowner, 'SELECT', 'owner', '', '' FROM entries WHERE is_table
    UNION ALL
    SELECT DISTINCT relation, grantee, privilege, 'blanket', '', '' FROM entries, blanket_grants WHERE privilege = 'SELECT')
  SELECT e.*, p.name AS protected_name, p.relowner AS protected_owner, h.privilege, h.source,
         CASE h.grantee WHEN 0 THEN 'PUBLIC' ELSE h.grantee::regrole::text END AS holder,
         CASE h.source WHEN 'grant' THEN format('%sREVOKE ALL ON %s FROM %s CASCADE;%s', h.as_grantor, e.name,
           CASE h.grantee WHEN 0 THEN 'PUBLIC' ELSE h.grantee::regrole::text END, h.as_self) END AS revoke_sql
  FROM entries e
  JOIN guarded_tables p ON p.oid = e.protected
  JOIN holders h ON h.oid = e.relation
  JOIN heirs USING (grantee)
  WHERE (e.relkind <> 'm' OR h.privilege = 'SELECT')
    AND NOT (h.privilege = 'SELECT' AND 0 = ANY (p.open_to))
    AND (h.grantee = 0 AND 0 = ANY (e.unbound) OR EXISTS (
      SELECT FROM unnest(heirs.roles) role
      WHERE role NOT IN (SELECT oid FROM ordinary_roles WHERE rolbypassrls)
        AND NOT pg_has_role(role, p.relowner, 'USAGE')
        AND NOT (h.privilege = 'SELECT' AND EXISTS (SELECT FROM unnest(p.open_to) o WHERE pg_has_role(role, nullif(o, 0), 'USAGE')))
        AND EXISTS (SELECT FROM unnest(e.unbound) u WHERE coalesce(pg_has_role(role, nullif(u, 0), 'USAGE'), u = 0))))
)
