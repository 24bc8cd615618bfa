-- Defines `visible_routine`: the rows of pg_proc that the login may call, or that fire on a table
-- that it can read. A login that may read all data sees them all.
visible_routine AS NOT MATERIALIZED (
    SELECT p.tableoid AS classid, p.* FROM pg_proc p
    WHERE has_schema_privilege(pronamespace, 'USAGE') AND NOT {is_private(proname)}
      -- A range's constructors are part of the type.
      AND (SELECT true FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'i' LIMIT 1) IS NULL
      AND (has_function_privilege(p.oid, 'EXECUTE')
           OR (SELECT pg_has_role(oid, 'USAGE') FROM pg_roles WHERE rolname = 'pg_read_all_data')
           OR p.oid IN (SELECT tgfoid FROM pg_trigger WHERE NOT tgisinternal AND has_any_column_privilege(tgrelid, 'SELECT')))
)
