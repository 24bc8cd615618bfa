-- Follows functions.sql. $3 is the most functions to give.
SELECT f.proname AS name, f.provolatile = 'v' AS is_volatile, left(obj_description(f.oid, 'pg_proc'), 2000) AS description,
       coalesce(a.arguments, '[]') AS arguments
FROM saved_functions f
LEFT JOIN (
  SELECT a.oid, json_agg(json_build_object(
             'name', a.name, 'is_variadic', a.mode IS NOT DISTINCT FROM 'v',
             'sql_type', format_type(a.type, NULL), 'is_array', base.is_array, 'base_type', base.typname,
             'delimiter', base.typdelim, 'default_sql', pg_get_function_arg_default(a.oid, a.place::int),
             'choices', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = base.oid ORDER BY enumsortorder)
           ) ORDER BY a.place) AS arguments
  FROM saved_arguments a,
       -- Down through domains and an array, to the type that decides the JSON type.
       LATERAL (WITH RECURSIVE layer AS (
                  SELECT t.*, false AS is_array, 0 AS depth FROM pg_type t WHERE t.oid = a.type
                  UNION ALL
                  SELECT t.*, layer.is_array OR layer.typtype <> 'd', depth + 1
                  FROM layer JOIN pg_type t ON t.oid = CASE layer.typtype WHEN 'd' THEN layer.typbasetype ELSE layer.typelem END
                  WHERE layer.typtype = 'd' OR layer.typinput = 'array_in'::regproc)
                SELECT * FROM layer ORDER BY depth DESC LIMIT 1) base
  GROUP BY a.oid) a USING (oid)
WHERE f.problem IS NULL AND has_function_privilege(f.oid, 'EXECUTE') AND has_schema_privilege(f.pronamespace, 'USAGE')
ORDER BY f.proname
LIMIT $3
