-- $1 is what row_limit_before.sql gave. Our locks tell our changes from those of other sessions.
WITH held AS MATERIALIZED (
    SELECT relation, mode FROM pg_catalog.pg_locks
    WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation'
),
before AS MATERIALIZED (SELECT $1::pg_catalog.jsonb AS tables),
altered AS (
    SELECT relation, was, c.oid, c.relfilenode, c.relispartition, c.relkind
    FROM held
    -- The fences keep the planner from looking `was` up for each use, and from reading all of pg_class.
    CROSS JOIN LATERAL (SELECT (TABLE before) -> relation::pg_catalog.text OFFSET 0) earlier(was)
    LEFT JOIN LATERAL (SELECT * FROM pg_catalog.pg_class WHERE oid = relation OFFSET 0) c ON true
    WHERE mode = 'AccessExclusiveLock' AND (was IS NOT NULL OR c.relkind = 'f')
),
loss(text) AS (
    SELECT CASE
        WHEN oid IS NULL THEN 'dropped a table'
        WHEN relkind = 'f' THEN 'truncated or altered ' || oid::pg_catalog.regclass
        WHEN relfilenode <> (was ->> 0)::pg_catalog.oid THEN 'truncated or rewrote ' || oid::pg_catalog.regclass
        WHEN was ->> 2 = '1' AND NOT relispartition THEN 'detached ' || oid::pg_catalog.regclass
        WHEN EXISTS (SELECT FROM pg_catalog.pg_attribute
                     WHERE attrelid = relation AND attisdropped AND pg_catalog.age(xmin) BETWEEN -100000000 AND 0)
        THEN 'dropped a column of ' || oid::pg_catalog.regclass END
    FROM altered
)
SELECT (SELECT coalesce(pg_catalog.sum(greatest(0, {written_rows(oid)}
                   - coalesce(((TABLE before) -> oid::pg_catalog.text ->> 1)::pg_catalog.int8, 0))), 0)
        FROM pg_catalog.pg_class
        WHERE relkind IN ('r', 'm') AND NOT pg_catalog.starts_with(relname, 'mcp_undo$')
          -- A large object counts as one row.
          AND (relnamespace <> 'pg_catalog'::pg_catalog.regnamespace OR relname = 'pg_largeobject_metadata')
       )::pg_catalog.float8 AS rows,
       pg_catalog.current_setting('track_counts')::pg_catalog.bool AS is_counting,
       (SELECT pg_catalog.min(text) FROM loss) AS uncounted,
       (SELECT pg_catalog.min(ftrelid::pg_catalog.regclass::pg_catalog.text) FROM pg_catalog.pg_foreign_table
        WHERE ftrelid IN (SELECT relation FROM held WHERE mode = 'RowExclusiveLock')) AS foreign_table
