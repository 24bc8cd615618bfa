-- The columns of the relations whose oids are in $2, as the role named $1 finds them.
-- A column's place outlasts a change of its name.
SELECT ARRAY(
  SELECT json_build_object('oid', attrelid::int8, 'table', attrelid::regclass::text, 'place', attrelid || '.' || attnum,
    'name', attname, 'quoted', quote_ident(attname),
    'isDenied', EXISTS (SELECT FROM pg_roles r WHERE rolname = $1 AND has_any_column_privilege(r.oid, attrelid, 'SELECT')
                                                 AND NOT has_column_privilege(r.oid, attrelid, attnum, 'SELECT')))
  FROM pg_attribute
  WHERE attrelid IN (SELECT unnest($2::oid[])) AND attnum > 0 AND NOT attisdropped
  ORDER BY attrelid::regclass::text, attnum) AS columns
