-- regclass, regrole and regtype are absent because pg_upgrade preserves their ids.
WITH blocking AS MATERIALIZED (
  SELECT t.oid AS type, CASE WHEN layers.arrays > 0 THEN 'text[]' ELSE 'text' END AS replacement
  -- Only a built-in type, a domain or an array of a domain can have such a type under it.
  FROM (SELECT oid FROM pg_type WHERE typname ~ '^_?reg' AND oid < 16384
        UNION
        SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typtype = 'd') t,
       LATERAL {type_layers(t.oid)} layers
  WHERE layers.innermost = ANY ('{regcollation,regconfig,regdictionary,regnamespace,regoper,regoperator,regproc,regprocedure}'::regtype[])
)
SELECT 'warning', r.schema, format('%s.%I', r.name, a.attname),
       format('%s.%I is of type %s, whose values are ids that pg_upgrade does not keep, so it refuses to run.',
              r.name, a.attname, a.atttypid::regtype),
       CASE WHEN r.relkind <> 'm'
            THEN format(E'-- This rewrites the table under a lock.\nALTER TABLE %s ALTER COLUMN %I TYPE %s;',
                        r.name, a.attname, b.replacement) END,
       r.counted_rows, NULL,
       CASE WHEN r.relkind = 'm' THEN 'Create the materialized view again with this column cast to text.'
            ELSE concat_ws(' ', 'As text it compares by spelling, follows no rename, and is not taken where the type is expected. First add a cast wherever it is used.',
                           pinned.doubt) END
FROM pg_attribute a
JOIN blocking b ON b.type = a.atttypid
JOIN user_relations r ON r.oid = a.attrelid
LEFT JOIN pinned_columns pinned ON pinned.attrelid = a.attrelid AND pinned.attname = a.attname
WHERE r.relkind IN ('r', 'p', 'm') AND a.attinhcount = 0 AND NOT a.attisdropped
