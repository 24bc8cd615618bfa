SELECT 'warning', (SELECT schema FROM saved_request), oid::regprocedure,
       format('%s is no saved tool: %s.', oid::regprocedure, problem),
       '-- Change or rename it or, if it is only a helper, move it to another schema.', 0, NULL, NULL
FROM saved_functions
WHERE problem IS NOT NULL
