-- $1 outcome, $2 signal type, $3 explored only, $4 limit.
-- Postgres plans with the values in hand, so an unused filter folds away and an index fits.
SELECT j.id,
       encode(substring(j.signal FOR 8), 'hex') AS signal,
       j.signal_type,
       encode(substring(j.peer FOR 6), 'hex') AS peer,
       j.score,
       j.signal_weight,
       j.explored,
       j.outcome,
       to_timestamp(0) + j.decided_at_ns / 1000 * interval '1 microsecond' AS decided_at,
       round((j.resolved_at_ns::numeric - j.decided_at_ns) / 1e6, 1) AS resolve_ms
FROM {schema}.journal j
WHERE ($1::text = 'any' OR j.outcome = $1::text)
  AND ($2::text IS NULL OR j.signal_type = $2::text)
  AND (j.explored OR NOT $3::boolean)
ORDER BY j.decided_at_ns DESC, j.id DESC
LIMIT $4::int
