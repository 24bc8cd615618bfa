CASE
    WHEN is_readable THEN prosrc = '' AND p::text ~ ':relid [1-9]'
    WHEN p.oid < 16384 THEN proname ~ '^(lo_get|pg_stat_get_(backend_)?activity)$'
    -- Postgres takes an extension's word that a function is immutable, and so do we.
    WHEN lanname IN ('c', 'internal')
    THEN provolatile <> 'i' AND prokind = 'f' AND 'internal'::regtype <> ALL (proargtypes)
         AND coalesce(probin, '') !~ '/(citext|hstore|_int|ltree|pg_trgm|pgcrypto|unaccent|uuid-ossp|vector)$'
    ELSE true
END
