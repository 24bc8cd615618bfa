-- $1 is the schema of saved tools, and $2 the names that built-in tools have taken.
-- $3 is the most functions to give, $4 the most labels that a tool lists for an
-- argument, and $5 the most bytes for each of: the functions, the enums, and the labels that are listed.
WITH saved_request AS (SELECT $1::text AS schema, $2::jsonb AS taken),
{saved_functions},
usable AS MATERIALIZED (
  SELECT * FROM saved_functions
  WHERE problem IS NULL AND has_function_privilege(oid, 'EXECUTE') AND has_schema_privilege(pronamespace, 'USAGE')
),
first AS MATERIALIZED (SELECT * FROM usable ORDER BY proname LIMIT $3::int4),
argument AS MATERIALIZED (
  SELECT *, bool_or(mode IS NOT DISTINCT FROM 'v') OVER (PARTITION BY oid) AS has_variadic
  FROM saved_arguments WHERE oid IN (SELECT oid FROM first)
),
-- Down through domains and an array, to the type that decides the JSON type.
base AS MATERIALIZED (
  SELECT type, layers.innermost AS base_oid, layers.arrays > 0 AS is_array,
         (SELECT typname FROM pg_type WHERE oid = layers.innermost), (SELECT typdelim FROM pg_type WHERE oid = layers.innermost)
  FROM (SELECT DISTINCT type FROM argument) used, LATERAL {type_layers(used.type)} layers
),
-- Each is sent once, however many arguments take it, and the smallest first. Postgres checks the rest.
-- A label takes more memory than its letters do.
enum AS MATERIALIZED (
  SELECT * FROM (
    SELECT enumtypid AS base_oid, count(*) AS labels, sum(octet_length(enumlabel::text) + 40) AS bytes,
           sum(sum(octet_length(enumlabel::text) + 40)) OVER (ORDER BY count(*), enumtypid) AS bytes_so_far
    FROM pg_enum WHERE enumtypid IN (SELECT base_oid FROM base) GROUP BY enumtypid) sized
  WHERE bytes_so_far <= $5::int8
),
described AS MATERIALIZED (
  SELECT f.proname, json_build_object(
           'name', f.proname, 'is_volatile', f.provolatile = 'v',
           'description', left(obj_description(f.oid, 'pg_proc'), 2000), 'arguments', coalesce(a.arguments, '[]')) AS function
  FROM first f
  LEFT JOIN (
    SELECT oid, json_agg(json_build_object(
               'name', name, 'is_variadic', mode IS NOT DISTINCT FROM 'v',
               'sql_type', format_type(type, NULL), 'is_array', is_array, 'base_type', typname, 'delimiter', typdelim,
               -- A default is written into a call only beside a variadic argument.
               'default_sql', left(pg_get_function_arg_default(oid, place::int), CASE WHEN has_variadic THEN $5::int8::int4 ELSE 200 END),
               'enum_oid', base_oid::int8, 'lists_choices', coalesce(labels <= $4::int4 AND listed_so_far <= $5::int8, false)
             ) ORDER BY place) AS arguments
    FROM (SELECT *, sum(bytes) OVER (ORDER BY bytes, oid, place) AS listed_so_far
          FROM argument JOIN base USING (type) LEFT JOIN enum USING (base_oid)) typed
    GROUP BY oid) a USING (oid)
)
SELECT (SELECT count(*)::int4 FROM usable) AS total,
       -- The largest give way, so that one of them cannot take the others with it.
       (SELECT coalesce(json_agg(function ORDER BY proname), '[]')
        FROM (SELECT *, sum(bytes) OVER (ORDER BY bytes, proname) AS bytes_so_far
              FROM described, octet_length(function::text) AS bytes) sized
        WHERE bytes_so_far <= $5::int8) AS functions,
       (SELECT coalesce(json_object_agg(base_oid::int8, ARRAY(
                 SELECT enumlabel FROM pg_enum WHERE enumtypid = base_oid ORDER BY enumsortorder)), '{}')
        FROM enum) AS enums
