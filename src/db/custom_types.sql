SELECT t.oid,
       pg_catalog.format_type(t.oid, NULL) AS name,
       e.typdelim::pg_catalog.text AS delimiter,
       -- An element may be a domain over a domain; the type at the bottom decides how it prints.
       (SELECT base FROM {type_layers(e.oid)} layers) AS element
FROM pg_catalog.pg_type t
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
WHERE t.oid = ANY ($1::pg_catalog.oid[])
