SELECT 'error', s.schema, p.oid::regprocedure,
       format('%s runs with the rights of %s but finds names by its caller''s search_path, so a caller can substitute objects.',
              p.oid::regprocedure, p.proowner::regrole),
       format(E'-- Add any other schema that its body relies on, before pg_temp.\nALTER ROUTINE %s SET search_path = pg_catalog, %I, pg_temp;',
              p.oid::regprocedure, s.schema),
       0, NULL
FROM pg_proc p
JOIN user_schemas s ON s.oid = p.pronamespace
WHERE p.prosecdef
  AND NOT EXISTS (SELECT FROM unnest(p.proconfig) setting WHERE starts_with(setting, 'search_path='))
  AND NOT EXISTS (SELECT FROM extension_members e WHERE e.classid = 'pg_proc'::regclass AND e.objid = p.oid)
