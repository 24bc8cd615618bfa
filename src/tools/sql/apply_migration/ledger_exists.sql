SELECT n.oid IS NOT NULL AS has_schema,
       c.oid IS NOT NULL AS has_ledger,
       (SELECT pg_catalog.count(*) = 2 FROM pg_catalog.pg_attribute
        WHERE attrelid = c.oid AND attname IN ('checksum', 'applied_by')) AS has_checksums
FROM (SELECT) one
LEFT JOIN pg_catalog.pg_namespace n ON n.nspname = $1
LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = 'migrations' AND c.relkind IN ('r', 'p')
