SELECT count(*)::int AS live_dedup_entries
FROM {schema}.seen_signals
WHERE expires_ns > (extract(epoch FROM now()) * 1e9)::bigint
