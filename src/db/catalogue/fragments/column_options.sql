-- The options of {attribute}, a row of pg_attribute, as an array. Postgres keeps a version of its own
-- among them, which nobody may set and pg_dump leaves out.
ARRAY(SELECT setting FROM unnest({attribute}.attoptions) setting WHERE NOT starts_with(setting, 'pg_attver='))
