-- Of the column `a`. Postgres keeps a version of its own among them, which nobody may set and pg_dump leaves out.
ARRAY(SELECT setting FROM unnest(a.attoptions) setting WHERE NOT starts_with(setting, 'pg_attver='))
