-- regclass, regrole and regtype are absent because pg_upgrade preserves their ids.
WITH RECURSIVE blocking(type, replacement) AS (
  SELECT unnest('{regcollation,regconfig,regdictionary,regnamespace,regoper,regoperator,regproc,regprocedure}'::regtype[])::oid, 'text'
  UNION
  SELECT t.oid, CASE t.typtype WHEN 'd' THEN b.replacement ELSE 'text[]' END
  FROM blocking b JOIN pg_type t ON b.type = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END
)
SELECT 'warning', r.schema, format('%s.%I', r.name, a.attname),
       format('%s.%I is of type %s, whose values are ids that pg_upgrade does not keep, so it refuses to run.',
              r.name, a.attname, a.atttypid::regtype),
       CASE WHEN r.relkind <> 'm'
            THEN format(E'-- This rewrites the table under a lock.\nALTER TABLE %s ALTER COLUMN %I TYPE %s;',
                        r.name, a.attname, b.replacement) END,
       r.reltuples, NULL,
       CASE WHEN r.relkind = 'm' THEN 'Create the materialized view again with this column cast to text.'
            ELSE concat_ws(' ', 'As text it compares by spelling, follows no rename, and is not taken where the type is expected. First add a cast wherever it is used.',
                           pinned.doubt) END
FROM pg_attribute a
JOIN blocking b ON b.type = a.atttypid
JOIN user_relations r ON r.oid = a.attrelid
LEFT JOIN pinned_columns pinned ON pinned.attrelid = a.attrelid AND pinned.attname = a.attname
WHERE r.relkind IN ('r', 'p', 'm') AND a.attinhcount = 0 AND NOT a.attisdropped
