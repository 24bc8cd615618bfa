-- Finds calls with constant arguments, which a sub-select would evaluate once, by cutting the
-- expression into tokens. Postgres prints every function outside pg_catalog with its schema.
WITH syntax AS (
  SELECT call, concat_ws('|',
           '(' || call || ')',
           -- Calls that are already in a sub-select's list or a FROM clause.
           format($$\( SELECT (?:%s|(?! AS )[^'\n])* AS %s\)$$, literal, word),
           format($$(?:SELECT|FROM|JOIN) (?:[\w.]*\()*%s$$, call),
           literal, word, $$[^\w'"(]+$$, '.') AS token
  FROM (VALUES ($$'(?:[^']|'')*'$$, $$(?:\w+|"(?:[^"]|"")*")$$)) parts(literal, word),
       format($$(?:current_setting|%2$s\.%2$s)\((?:(?:%1$s::[\w .]+|true|false|\d+)(?:, )?)*\)$$, literal, word) call
),
callable AS (
  SELECT p.oid::regproc || '(' AS opening,
         -- Without the cast, ANY would take the sub-select for a list of rows.
         min('::' || p.prorettype::regtype) FILTER (WHERE t.typcategory = 'A') AS array_cast
  FROM pg_proc p JOIN pg_type t ON t.oid = p.prorettype
  WHERE p.provolatile <> 'i' AND NOT p.proretset AND p.oid IN (
    SELECT refobjid FROM pg_depend WHERE classid = 'pg_policy'::regclass AND refclassid = 'pg_proc'::regclass)
  GROUP BY 1
  UNION ALL
  SELECT 'current_setting(', NULL
),
rewritten AS MATERIALIZED (
  SELECT e.original, min(t.match[2]) FILTER (WHERE c.opening IS NOT NULL) AS call,
         string_agg(CASE WHEN c.opening IS NULL THEN t.match[1]
                         ELSE format('(SELECT %s)%s', t.match[1], c.array_cast) END, '' ORDER BY t.n) AS hoisted
  FROM (SELECT DISTINCT unnest(ARRAY[using_sql, check_sql]) FROM user_policies) e(original)
  CROSS JOIN regexp_matches(e.original, (SELECT '(' || token || ')' FROM syntax), 'g') WITH ORDINALITY t(match, n)
  LEFT JOIN callable c ON c.opening = substring(t.match[2] FROM $$^(?:[^"(]|"[^"]*")*\($$)
  GROUP BY e.original
)
SELECT CASE WHEN p.reltuples > 10000 THEN 'warning' ELSE 'info' END,
       p.schema, format('%I on %s', p.polname, p.table_name),
       format('Policy %I on %s calls %s for each row it filters, where once a query would do.',
              p.polname, p.table_name, coalesce(u.call, c.call)),
       format('ALTER POLICY %I ON %s%s%s;', p.polname, p.table_name,
              ' USING (' || u.hoisted || ')', ' WITH CHECK (' || c.hoisted || ')'),
       p.reltuples, p.family || p.polname
FROM user_policies p
LEFT JOIN rewritten u ON u.original = p.using_sql
LEFT JOIN rewritten c ON c.original = p.check_sql
WHERE coalesce(u.call, c.call) IS NOT NULL
