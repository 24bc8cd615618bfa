-- The version is the time in Unix milliseconds, or one more than the last if that is not later.
-- now() would be the time before this migration waited for its turn.
INSERT INTO {schema}.migrations (version, name, applied_at, statement_count)
SELECT greatest((extract(epoch FROM pg_catalog.clock_timestamp()) * 1000)::bigint, pg_catalog.max(version) + 1),
       $1, pg_catalog.clock_timestamp(), $2
FROM {schema}.migrations
RETURNING version
