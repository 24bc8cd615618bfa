-- What would make a statement mean something else in batches. $1 is its table, and $2 every table that it
-- changes. $3 names the other relations in it, $4 the functions that it calls, and $5 those that it calls
-- in a subquery. $6 has the columns that it sets, which are none for a DELETE.
WITH RECURSIVE changed AS (
    SELECT c.oid, relname FROM pg_catalog.pg_class c
    WHERE c.oid = ANY ($2::pg_catalog.oid[])
),
read (oid) AS (
    SELECT pg_catalog.to_regclass(name)::pg_catalog.oid FROM pg_catalog.unnest($3::pg_catalog.text[]) name
    UNION
    SELECT d.refobjid
    FROM read JOIN pg_catalog.pg_rewrite r ON r.ev_class = read.oid
    JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid) AND d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass
)
SELECT (SELECT changed.oid::pg_catalog.regclass::pg_catalog.text FROM read, changed
        WHERE coalesce(pg_catalog.pg_partition_root(read.oid), read.oid) = coalesce(pg_catalog.pg_partition_root(changed.oid), changed.oid)
        LIMIT 1) AS reads_changed,
       (SELECT proname FROM pg_catalog.pg_proc p, changed
        WHERE proname = ANY ($4::pg_catalog.name[]) AND p.oid >= '16384' AND provolatile <> 'i'
          AND (pg_catalog.lower(relname) = ANY (pg_catalog.regexp_split_to_array(pg_catalog.lower(prosrc), '[^[:alnum:]_$]+'))
               OR EXISTS (SELECT FROM pg_catalog.pg_depend
                          WHERE (classid, objid, refclassid, refobjid) = (p.tableoid, p.oid, 'pg_catalog.pg_class'::pg_catalog.regclass, changed.oid)))
        LIMIT 1) AS reading_function,
       (SELECT proname FROM pg_catalog.pg_proc WHERE proname = ANY ($5::pg_catalog.name[]) AND provolatile = 'v' LIMIT 1) AS volatile_function,
       -- Such a constraint may hold for the whole statement, and not after each part of it.
       (SELECT conname FROM pg_catalog.pg_constraint k
        WHERE conrelid = $1::pg_catalog.oid
          AND CASE WHEN $6::pg_catalog.name[] = '{}' THEN contype = 'f' AND confrelid = conrelid AND confdeltype <> 'c'
                   WHEN contype = 'f' AND confrelid = conrelid OR contype IN ('u', 'x') AND condeferrable
                   THEN EXISTS (SELECT FROM pg_catalog.pg_attribute
                                WHERE attrelid = conrelid AND attname = ANY ($6::pg_catalog.name[])
                                  AND attnum = ANY (CASE contype WHEN 'f' THEN confkey ELSE conkey END)) END
        LIMIT 1) AS whole_constraint,
       (SELECT {rows_of_family} FROM {families(SELECT $1::pg_catalog.oid)} c)::pg_catalog.float8 AS rows
