SELECT (SELECT encode(substring(value FOR 6), 'hex') FROM {schema}.meta WHERE key = 'node-id')
         AS node_id,
       (SELECT max(version) FROM {schema}.schema_version) AS schema_version,
       (SELECT count(*) = 2 FROM pg_catalog.pg_attribute
        WHERE attrelid = '{schema}.synapses'::regclass
          AND attname IN ('signature_failures', 'failure_window_start_ns')) AS has_newer_columns,
       synapses.*,
       (SELECT coalesce(json_agg(counts ORDER BY source), '[]')
        FROM (SELECT source, count(*) AS n FROM {schema}.peers GROUP BY source) AS counts)
         AS peers_by_source,
       activation.potential,
       activation.threshold,
       activation.signals_fired,
       to_timestamp(0) + activation.taken_at_ns / 1000 * interval '1 microsecond' AS taken_at,
       (SELECT count(*)::int FROM {schema}.seen_signals
        WHERE expires_ns > (extract(epoch FROM now()) * 1e9)::bigint) AS live_dedup_entries
FROM (
  SELECT count(*)::int AS total,
         count(*) FILTER (WHERE state IN ('active', 'weakening'))::int AS eligible,
         coalesce(sum(weight::float8) FILTER (WHERE state <> 'pruned'), 0)::real
           AS total_outbound_weight
  FROM {schema}.synapses
) AS synapses
LEFT JOIN {schema}.activation ON true
