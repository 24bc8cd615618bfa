-- Defines `saved_functions`: each routine in the schema of saved tools, with the `problem` that keeps
-- it from being a tool, if it has one. `saved_arguments` holds their input arguments.
-- It needs a `saved_request` with that `schema`, and the `taken` names of tools as a JSON array.
saved_arguments AS (
  SELECT p.oid, a.*
  FROM pg_proc p,
       unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes)
         WITH ORDINALITY a(type, name, mode, place)
  WHERE p.pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = (SELECT schema FROM saved_request))
    AND coalesce(a.mode, 'i') IN ('i', 'b', 'v')
),
saved_functions AS (
  SELECT p.oid, p.proname, p.provolatile, p.proacl, p.proowner, p.pronamespace, CASE
      WHEN p.prokind <> 'f' THEN 'it is a procedure or an aggregate, and only a function can be a tool'
      WHEN count(*) OVER (PARTITION BY p.proname) > 1 THEN 'it is overloaded, so its name would not say which one is meant'
      WHEN p.proname !~ '^[A-Za-z0-9_-]{1,50}$' THEN 'its name is not up to 50 ASCII letters, digits, _ or -, which is what clients take'
      WHEN (SELECT taken FROM saved_request) ? p.proname THEN 'its name clashes with that of a built-in tool'
      WHEN a.has_unnamed THEN 'it has an unnamed argument, and arguments are passed by name'
      WHEN a.has_odd_name THEN 'the name of an argument is not ASCII letters, digits, _ or -, which is what clients take'
      WHEN a.has_our_name THEN 'the name of an argument clashes with database or response_format, which tools have already'
      WHEN a.has_twins THEN 'the names of two arguments differ only in letter case or separators'
      WHEN a.has_pseudo_type THEN 'an argument is of a polymorphic or other pseudo-type'
      WHEN p.prorettype = 'record'::regtype AND NOT coalesce(p.proargmodes && '{o,b,t}', false)
      THEN 'it returns record without naming the columns'
      WHEN p.prorettype NOT IN ('record'::regtype, 'void'::regtype) AND (SELECT typtype = 'p' FROM pg_type WHERE oid = p.prorettype)
      THEN 'it returns a trigger or another pseudo-type'
    END AS problem
  FROM pg_proc p
  LEFT JOIN (SELECT oid, bool_or(coalesce(name, '') = '') AS has_unnamed,
                    bool_or(name !~ '^[A-Za-z0-9_-]+$') AS has_odd_name,
                    bool_or(letters IN ('database', 'responseformat')) AS has_our_name,
                    count(DISTINCT letters) < count(*) AS has_twins,
                    bool_or((SELECT typtype = 'p' FROM pg_type WHERE pg_type.oid = type)) AS has_pseudo_type
             FROM saved_arguments, lower(translate(name, '_-', '') COLLATE "C") letters
             GROUP BY oid) a USING (oid)
  WHERE p.pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = (SELECT schema FROM saved_request))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
)
