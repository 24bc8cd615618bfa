-- $1 how many of the newest decisions to sample.
SELECT count(*)::int AS sampled,
       count(*) FILTER (WHERE explored)::int AS explored,
       json_build_object(
         'delivered', count(*) FILTER (WHERE outcome = 'delivered'),
         'rejected', count(*) FILTER (WHERE outcome = 'rejected'),
         'timed_out', count(*) FILTER (WHERE outcome = 'timed_out'),
         'transport_failure', count(*) FILTER (WHERE outcome = 'transport_failure'),
         'signature_failure', count(*) FILTER (WHERE outcome = 'signature_failure'),
         'pending', count(*) FILTER (WHERE outcome = 'pending')
       ) AS outcomes,
       count(DISTINCT peer)::int AS distinct_peers,
       to_timestamp(0) + min(decided_at_ns) / 1000 * interval '1 microsecond' AS oldest_at,
       to_timestamp(0) + max(decided_at_ns) / 1000 * interval '1 microsecond' AS newest_at,
       (SELECT count(*)::int FROM {schema}.synapses WHERE state IN ('active', 'weakening'))
         AS eligible_synapses,
       EXISTS (SELECT FROM {schema}.synapses) AS stores_synapses
FROM (
  SELECT explored, outcome, peer, decided_at_ns
  FROM {schema}.journal
  ORDER BY decided_at_ns DESC, id DESC
  LIMIT $1::int
) AS sample
