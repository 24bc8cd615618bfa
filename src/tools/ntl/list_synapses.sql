-- $1 state, $2 signal type, $3 least weight, $4 half-life in hours, $5 limit.
-- With no match there is still one row, which holds only the totals.
SELECT page.*, totals.*
FROM (
  SELECT coalesce(sum(weight::float8), 0)::real AS total_outbound_weight,
         count(*)::int AS unpruned_count
  FROM {schema}.synapses
  WHERE state <> 'pruned'
) AS totals
LEFT JOIN (
  SELECT s.id,
         encode(substring(s.peer FOR 6), 'hex') AS peer,
         s.weight,
         -- Ten half-lives reach the floor from any weight; many more would underflow.
         least(s.weight, greatest(
           0.001, s.weight * 2 ^ -round(least(idle.hours / $4::numeric, 10), 12)::float8
         )::real) AS decayed_weight,
         s.state,
         s.type_affinity,
         coalesce(affinity.share, 0)::real AS affinity_share,
         s.signals_transmitted,
         s.signals_received,
         round(s.avg_latency_ns / 1e6, 3) AS avg_latency_ms,
         s.error_rate,
         round(idle.hours, 2) AS idle_hours,
         (count(*) OVER ())::int AS matching
  FROM {schema}.synapses s
  CROSS JOIN LATERAL (
    SELECT greatest(0, extract(epoch FROM now())::numeric - s.last_active_ns / 1e9) / 3600
  ) AS idle (hours)
  CROSS JOIN LATERAL (
    -- The journal writes a custom type as custom:name, but its affinity key is the bare name.
    SELECT sum(value::numeric) FILTER (WHERE $2::text IN (key, 'custom:' || key))
           / sum(value::numeric)
    FROM jsonb_each(CASE jsonb_typeof(s.type_affinity) WHEN 'object' THEN s.type_affinity END)
    WHERE $2::text IS NOT NULL AND jsonb_typeof(value) = 'number' AND value > '0'
  ) AS affinity (share)
  WHERE CASE $1::text WHEN 'any' THEN true
                      WHEN 'eligible' THEN s.state IN ('active', 'weakening')
                      ELSE s.state = $1::text END
    AND s.weight >= $3::real
  ORDER BY affinity_share DESC, s.weight DESC, s.id
  LIMIT $5::int
) AS page ON true
ORDER BY page.affinity_share DESC, page.weight DESC, page.id
