SELECT count(*)::int AS total,
       count(*) FILTER (WHERE state IN ('active', 'weakening'))::int AS eligible,
       coalesce(sum(weight::float8) FILTER (WHERE state <> 'pruned'), 0)::real AS total_outbound_weight
FROM {schema}.synapses
