-- Policies as text.

-- Printing a policy locks its table and those that it reads. `is_printed` is false where that would have
-- waited, or the table is gone.
all_user_policies AS (
  WITH printed AS MATERIALIZED (
    SELECT p.oid, p.polname, p.polrelid, p.polcmd, p.polpermissive, p.polroles,
           num_nonnulls(p.polqual, p.polwithcheck) AS expressions,
           strpos(concat(p.polqual, p.polwithcheck), '{SUBLINK') > 0 AS has_subselect,
           CASE WHEN needs.is_locked THEN NULL
                WHEN (SELECT every(pg_relation_size(one) IS NOT NULL) FROM unnest(needs.relations) one)
                THEN ARRAY[pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid)] END AS sql,
           r.schema, r.name AS table_name, r.family, r.counted_rows, r.relrowsecurity
    FROM pg_policy p
    JOIN user_relations r ON r.oid = p.polrelid
    JOIN printing_needs needs ON needs.classid = 'pg_policy'::regclass AND needs.objid = p.oid)
  SELECT *, sql[1] AS using_sql, sql[2] AS check_sql, num_nonnulls(sql[1], sql[2]) = expressions AS is_printed
  FROM printed
),

user_policies AS (
  SELECT p.*, CASE WHEN concat(using_sql, check_sql) ~ unqualifiable.pattern
                        AND oid IN (SELECT objid FROM operator_users WHERE classid = 'pg_policy'::regclass)
                   THEN unqualifiable.doubt END AS reprint_doubt
  FROM all_user_policies p, unqualifiable WHERE is_printed
),

always_true AS (
  SELECT $$^(?:true|\((\d+) = \1\)|\(true OR .*\)|\(.* OR true\))\Z$$ AS pattern
),

skipped_policies AS (
  SELECT s.* FROM (SELECT array_agg(DISTINCT table_name) FROM all_user_policies WHERE NOT is_printed) l(names),
       LATERAL (SELECT 'skipped', NULL::text, NULL::text,
                       format(reason, cardinality(names), array_to_string(names[1:3], ', ')),
                       advice, 0, NULL::text, NULL::text FROM lock_wording) s
  WHERE names IS NOT NULL
),

-- Postgres reports infinite recursion when a policy leads back to a table whose read policies hold
-- any sub-select, even one that reads nothing. These tables could lie on such a circle.
tables_on_policy_circles AS (
  WITH RECURSIVE reads AS (
    SELECT polrelid, (regexp_matches(concat(polqual, polwithcheck), ':relid (\d+)', 'g'))[1]::oid AS used FROM pg_policy),
  read_by_policies(oid) AS (
    SELECT used FROM reads
    UNION
    SELECT u.used FROM read_by_policies r JOIN view_uses u ON u.view = r.oid AND NOT u.is_function)
  SELECT oid FROM read_by_policies INTERSECT SELECT polrelid FROM reads
),

-- Finds calls with constant arguments, which a sub-select would evaluate once, by cutting the
-- expression into tokens. Postgres prints every function outside pg_catalog with its schema.
hoistable_policies AS (
  WITH syntax AS (
    SELECT call, concat_ws('|',
             '(' || call || ')',
             -- Calls that are already in a sub-select's list or a FROM clause.
             format($$\( SELECT (?:%s|(?! AS )[^'\n])* AS %s\)$$, literal, word),
             format($$(?:SELECT|FROM|JOIN|LATERAL|[^\w'"(]*,\n *) (?:[\w.]*\()*%s$$, call),
             literal, word, $$[^\w'"(]+$$, '.') AS token
    FROM (VALUES ($$'(?:[^']|'')*'$$, $$(?:\w+|"(?:[^"]|"")*")$$)) parts(literal, word),
         format($$(?:current_setting|%2$s\.%2$s)\((?:(?:%1$s::[\w .]+|true|false|\d+)(?:, )?)*\)$$, literal, word) call
  ),
  callable AS (
    SELECT p.oid::regproc || '(' AS opening,
           -- Without the cast, ANY would take the sub-select for a list of rows.
           min('::' || p.prorettype::regtype) FILTER (WHERE t.typcategory = 'A') AS array_cast,
           bool_or(p.provolatile = 'v') AS is_volatile
    FROM pg_proc p JOIN pg_type t ON t.oid = p.prorettype
    WHERE p.provolatile <> 'i' AND NOT p.proretset AND p.oid IN (
      SELECT refobjid FROM pg_depend WHERE classid = 'pg_policy'::regclass AND refclassid = 'pg_proc'::regclass)
    GROUP BY 1
    UNION ALL
    SELECT 'current_setting(', NULL, false
  ),
  rewritten AS MATERIALIZED (
    SELECT e.original, min(t.match[2]) FILTER (WHERE c.opening IS NOT NULL) AS call,
           bool_or(c.is_volatile) AS is_volatile,
           string_agg(CASE WHEN c.opening IS NULL THEN t.match[1]
                           ELSE format('(SELECT %s)%s', t.match[1], c.array_cast) END, '' ORDER BY t.n) AS hoisted
    FROM (SELECT DISTINCT unnest(ARRAY[using_sql, check_sql]) FROM user_policies) e(original)
    CROSS JOIN regexp_matches(e.original, (SELECT '(' || token || ')' FROM syntax), 'g') WITH ORDINALITY t(match, n)
    LEFT JOIN callable c ON c.opening = substring(t.match[2] FROM $$^(?:[^"(]|"[^"]*")*\($$)
    GROUP BY e.original
  )
  SELECT p.*, coalesce(u.call, c.call) AS call, u.is_volatile OR c.is_volatile AS calls_volatile,
         u.hoisted AS hoisted_using, c.hoisted AS hoisted_check
  FROM user_policies p
  LEFT JOIN rewritten u ON u.original = p.using_sql
  LEFT JOIN rewritten c ON c.original = p.check_sql
  WHERE coalesce(u.call, c.call) IS NOT NULL
)
