-- $1 is the table's oid, $2 the columns as JSON, $3 the most values, and $4 the most characters of one.
-- pg_stats itself leaves out the columns that the login cannot read, and tables that a policy filters.
WITH known AS MATERIALIZED (
    SELECT w.*, a.atttypid, a.attcollation, s.null_frac, s.n_distinct,
           CASE WHEN shows_values AND is_array THEN s.most_common_elems::text
                WHEN shows_values THEN s.most_common_vals::text END::text[] AS common,
           CASE WHEN is_array THEN s.most_common_elem_freqs ELSE s.most_common_freqs END AS shares,
           CASE WHEN shows_values AND NOT is_array THEN s.histogram_bounds::text END::text[] AS bounds
    FROM json_to_recordset($2) AS w(number int2, base text, is_array bool, shows_values bool, has_range bool)
    JOIN pg_attribute a ON a.attrelid = $1::oid AND a.attnum = w.number
    JOIN pg_class c ON c.oid = a.attrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    -- The fence keeps the planner from reading the statistics of every table.
    CROSS JOIN LATERAL (SELECT * FROM pg_stats
                        WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname
                          AND inherited = EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
                        OFFSET 0) s
)
SELECT number, null_frac::float8 AS null_share, n_distinct::float8 AS distinct,
       (SELECT coalesce(json_agg(json_build_array(left(value, $4::int4), share) ORDER BY share DESC, value), '[]')
        FROM (SELECT value, share * CASE WHEN is_array THEN 1 - null_frac ELSE 1 END AS share
              FROM unnest(common, shares) AS u(value, share)
              WHERE value IS NOT NULL ORDER BY 2 DESC, 1 LIMIT $3::int4) commonest) AS common,
       (SELECT coalesce(json_agg(left(value, $4::int4) ORDER BY place), '[]')
        FROM unnest(bounds) WITH ORDINALITY AS u(value, place)
        WHERE (place - 1) % ceil(cardinality(bounds) / $3::int4::float8)::int4 = 0) AS others,
       left(ends[1], $4::int4) AS min, left(ends[cardinality(ends)], $4::int4) AS max
FROM known, LATERAL (
    -- The histogram leaves out the common values, and any of those may lie beyond it.
    SELECT array_agg(value ORDER BY
               CASE WHEN base IN ('int2', 'int4', 'int8', 'numeric') THEN value::numeric END,
               CASE WHEN base IN ('float4', 'float8') THEN value::float8 END,
               CASE WHEN base = 'money' THEN value::money END,
               CASE WHEN base = 'date' THEN value::date END,
               CASE WHEN base = 'timestamp' THEN value::timestamp END,
               CASE WHEN base = 'timestamptz' THEN value::timestamptz END,
               CASE WHEN base IN ('time', 'timetz') THEN value::timetz END,
               CASE WHEN base = 'interval' THEN value::interval END,
               CASE WHEN base IN ('inet', 'cidr') THEN value::inet END,
               value COLLATE "default") AS ends
    FROM unnest(common || bounds[1] || bounds[cardinality(bounds)]) AS value
    WHERE has_range AND value IS NOT NULL AND attcollation IN (0, 100)
) ordered
