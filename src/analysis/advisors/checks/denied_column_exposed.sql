-- A grant on some of a table's columns binds only a query that names that table with the role's own rights.
WITH RECURSIVE denied AS MATERIALIZED (
  SELECT a.attrelid AS relation, a.attnum, a.attname, array_agg(role) AS roles
  FROM (SELECT DISTINCT oid, unnest(roles) AS role FROM all_grants JOIN heirs USING (grantee)
        WHERE NOT is_whole AND privilege = 'SELECT') partly
  JOIN pg_attribute a ON a.attrelid = partly.oid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE NOT has_column_privilege(role, a.attrelid, a.attnum, 'SELECT')
  GROUP BY 1, 2, 3
),
-- Partitions, children and parents hold the same rows, under grants of their own.
relative(source, relation, direction) AS (
  SELECT DISTINCT relation, relation, 0 FROM denied
  UNION
  SELECT r.source, step.there, step.direction
  FROM relative r
  JOIN (SELECT inhparent, inhrelid, -1 FROM pg_inherits UNION ALL SELECT inhrelid, inhparent, 1 FROM pg_inherits)
    step(here, there, direction) ON step.here = r.relation AND r.direction IN (0, step.direction)
),
above(oid) AS (
  SELECT relation FROM relative
  UNION
  SELECT u.view FROM above JOIN view_uses u ON u.used = above.oid AND NOT u.is_function
),
stored_query AS MATERIALIZED (
  SELECT w.oid AS rule, ev_class AS view, c.relkind, c.relowner, ev_action::text AS tree
  FROM pg_rewrite w JOIN pg_class c ON c.oid = ev_class
  WHERE ev_type = '1' AND ev_class IN (SELECT unnest(array_agg(oid)) FROM above)
),
-- The stored tree takes no lock, and says which column each of a view's own passes on unchanged.
-- Of the entries with that column's number and name, the outermost query's comes last.
origin AS MATERIALIZED (
  SELECT DISTINCT ON (view, a.attnum) view, a.attnum, entry[3]::oid AS used, entry[4]::int2 AS used_column
  FROM stored_query
  CROSS JOIN regexp_matches(tree, ':resno (\d+) :resname ((?:[^ \\]|\\.)+) :ressortgroupref \d+ :resorigtbl (\d+) :resorigcol (-?\d+) :resjunk false', 'g')
    WITH ORDINALITY AS found(entry, place)
  JOIN pg_attribute a ON a.attrelid = view AND a.attnum = entry[1]::int2
                     AND a.attname = regexp_replace(entry[2], '\\(.)', '\1', 'g')
  ORDER BY view, a.attnum, place DESC
),
-- Any other column of a view may be made from any that its query uses. A null stands for a whole row.
step AS MATERIALIZED (
  SELECT used, used_column, view, attnum, true AS is_certain FROM origin WHERE used_column > 0
  UNION
  SELECT d.refobjid, CASE WHEN q.tree NOT LIKE '%:varattno 0 %' THEN d.refobjsubid::int2 END, q.view, a.attnum, false
  FROM stored_query q
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = q.rule
                  AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> q.view
  JOIN pg_attribute a ON a.attrelid = q.view AND a.attnum > 0
  WHERE (q.view, a.attnum) NOT IN (SELECT view, attnum FROM origin WHERE used_column > 0)
),
-- A view with security_invoker uses its reader's rights, even beneath another. A materialized view opens the way again.
route(source, source_column, relation, attnum, is_certain, is_open) AS (
  SELECT d.relation, d.attnum, a.attrelid, a.attnum, true, true
  FROM denied d JOIN relative r ON r.source = d.relation
  JOIN pg_attribute a ON a.attrelid = r.relation AND a.attname = d.attname
  UNION
  SELECT r.source, r.source_column, s.view, s.attnum, r.is_certain AND s.is_certain,
         q.relkind = 'm' OR r.is_open AND s.view NOT IN (TABLE invoker_views)
                            AND has_column_privilege(q.relowner, r.relation, r.attnum, 'SELECT')
  FROM route r
  JOIN step s ON s.used = r.relation AND coalesce(s.used_column = r.attnum, true)
  JOIN stored_query q ON q.view = s.view
),
leak AS MATERIALIZED (
  SELECT v.oid, v.schema, v.name, v.family, r.attnum, r.is_certain, role,
         format('%s.%I', d.relation::regclass, d.attname) AS denied_name
  FROM json_to_recordset((SELECT json_agg(route) FROM route WHERE is_open))
    AS r(source oid, source_column int2, relation oid, attnum int2, is_certain bool)
  JOIN denied d ON (d.relation, d.attnum) = (r.source, r.source_column)
  JOIN user_relations v ON v.oid = r.relation
  CROSS JOIN unnest(d.roles) role
  WHERE has_column_privilege(role, r.relation, r.attnum, 'SELECT') AND has_schema_privilege(role, v.relnamespace, 'USAGE')
),
closing AS (
  SELECT oid, string_agg(DISTINCT concat(as_grantor, format('REVOKE SELECT ON %s FROM %s CASCADE;', oid::regclass, holder),
           ' GRANT SELECT (' || kept || format(') ON %s TO %s;', oid::regclass, holder), as_self), E'\n') AS sql
  FROM (SELECT g.oid, g.grantee, as_grantor, as_self, bool_or(is_whole) AS is_whole, array_agg(DISTINCT l.attnum) AS leaking
        FROM leak l JOIN all_grants g ON g.oid = l.oid AND g.privilege = 'SELECT'
        JOIN heirs h ON h.grantee = g.grantee AND l.role = ANY (h.roles)
        GROUP BY 1, 2, 3, 4) granted,
       LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder,
                       string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS kept
                FROM pg_attribute
                WHERE attrelid = granted.oid AND attnum > 0 AND NOT attisdropped AND attnum <> ALL (leaking)
                  AND (is_whole OR EXISTS (SELECT FROM aclexplode(attacl) own
                                           WHERE own.grantee = granted.grantee AND privilege_type = 'SELECT'))) other
  GROUP BY oid
),
-- Nothing records what a function's body reads, so this goes by its words.
definer AS (
  SELECT p.oid, p.proowner, p.proacl, s.schema, role, format('%s.%I', d.relation::regclass, d.attname) AS denied_name
  -- The fence keeps the planner from splitting a body again for each use of `words`.
  FROM (SELECT *, regexp_split_to_array(lower(prosrc), '\W+') AS words FROM pg_proc
        WHERE prosecdef AND EXISTS (TABLE denied)
          AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype, 'void'::regtype, 'bool'::regtype) OFFSET 0) p
  JOIN user_schemas s ON s.oid = p.pronamespace
  CROSS JOIN denied d JOIN pg_class t ON t.oid = d.relation
  CROSS JOIN unnest(d.roles) role
  WHERE (p.prorettype = t.reltype
         OR lower(t.relname) = ANY (words) AND (lower(d.attname) = ANY (words) OR p.prosrc ~* '(select|[.,])\s*[*]')
         OR (p.oid, t.oid, d.attnum) IN (SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_proc'::regclass))
    AND has_function_privilege(role, p.oid, 'EXECUTE') AND has_schema_privilege(role, p.pronamespace, 'USAGE')
    AND has_column_privilege(p.proowner, d.relation, d.attnum, 'SELECT')
)
SELECT CASE WHEN bool_or(is_certain) THEN 'error' ELSE 'warning' END, schema, name,
       format('%s %s %s. The table denies that to %s, who can read it here.', name,
              CASE WHEN bool_or(is_certain) THEN 'shows' ELSE 'has a column that may be made from' END,
              array_to_string((coalesce(array_agg(DISTINCT denied_name) FILTER (WHERE is_certain), array_agg(DISTINCT denied_name)))[1:5], ', '),
              array_to_string((array_agg(DISTINCT role::regrole::text))[1:5], ', ')),
       min(closing.sql), 0, family,
       'Whoever reads it by the same grant would lose those columns too, and with them SELECT *. First grant it to the roles that need all of it.'
FROM leak LEFT JOIN closing USING (oid)
GROUP BY schema, name, family
UNION ALL
SELECT 'warning', schema, oid::regprocedure::text,
       format('Function %s runs with its owner''s rights, and appears to read %s. The table denies that to %s, who may call it.',
              oid::regprocedure, array_to_string((array_agg(DISTINCT denied_name))[1:5], ', '),
              array_to_string((array_agg(DISTINCT role::regrole::text))[1:5], ', ')),
       string_agg(DISTINCT format('REVOKE EXECUTE ON FUNCTION %s FROM %s CASCADE;', oid::regprocedure,
                                  CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END), E'\n'), 0, NULL,
       'Check what it returns. Whoever calls it by the same grant would be refused, so first grant it to the roles that need it.'
FROM definer, aclexplode(coalesce(proacl, acldefault('f', proowner))) g
WHERE g.grantee = 0 OR pg_has_role(role, nullif(g.grantee, 0), 'USAGE')
GROUP BY schema, oid
