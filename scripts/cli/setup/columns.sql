-- The columns of the relations whose oids are in $1. A column's place outlasts a change of its name.
SELECT ARRAY(
  SELECT json_build_object('oid', attrelid::int8, 'place', attrelid || '.' || attnum, 'name', attname, 'quoted', quote_ident(attname))
  FROM pg_attribute
  WHERE attrelid IN (SELECT unnest($1::oid[])) AND attnum > 0 AND NOT attisdropped
  ORDER BY attrelid, attnum) AS columns
