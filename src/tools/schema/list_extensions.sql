-- $1 is the most uninstalled extensions to list.
-- Installed ones come from their own catalogue, since an extension whose files have been removed
-- is missing from pg_available_extensions.
WITH installed AS (
  SELECT e.extname AS name, e.extversion AS version, n.nspname AS schema
  FROM pg_catalog.pg_extension e
  JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
), available AS (
  SELECT name, default_version AS available_version, comment
  FROM pg_catalog.pg_available_extensions
  WHERE installed_version IS NULL
)
SELECT (SELECT coalesce(json_agg(installed ORDER BY name), '[]') FROM installed) AS installed,
       (SELECT coalesce(json_agg(listed ORDER BY name), '[]')
        FROM (SELECT * FROM available ORDER BY name LIMIT $1::int) AS listed) AS available,
       (SELECT count(*)::int FROM available) AS available_total
