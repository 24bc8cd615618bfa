-- A made-up openNTL node for the demo: eight peers and the last few hours of its routing.
-- Runs once, after schema.sql. Times are relative to now.
DO $a_tag_that_no_schema_name_can_contain_because_it_is_over_63_bytes_long$
DECLARE
  second_ns constant bigint := 1000000000;
  hour_ns constant bigint := 3600 * second_ns;
  now_ns constant bigint := extract(epoch FROM now()) * second_ns;
BEGIN
  PERFORM setseed(0.42);

  CREATE TEMP TABLE demo_peer ON COMMIT DROP AS
  SELECT *, sha256(convert_to(host, 'UTF8')) AS peer,
         '01JD' || upper(left(md5(host), 22)) AS synapse
  FROM (VALUES
    (1, 'harare',   'af-south', 'configured', 'active',    0.91,  12, 0.01,   0),
    (2, 'nairobi',  'af-east',  'bootstrap',  'active',    0.64,  38, 0.04,   0),
    (3, 'lagos',    'af-west',  'bootstrap',  'active',    0.37,  71, 0.09,   0),
    (4, 'lisbon',   'eu-west',  'discovered', 'active',    0.18, 142, 0.16,   0),
    (5, 'mumbai',   'ap-south', 'discovered', 'weakening', 0.04, 230, 0.48,   0),
    (6, 'recife',   'sa-east',  'discovered', 'dormant',   0.008, 310, 0.62, 96),
    (7, 'unknown',  NULL,       'observed',   'pruned',    0.001, 95, 0.90, 400),
    (8, 'windhoek', 'af-south', 'configured', 'forming',   0.1,    0, 0,      0)
  ) AS p (n, host, region, source, state, weight, latency_ms, error_rate, idle_hours);

  INSERT INTO {schema}.peers (id, addresses, region, advertised_types, last_seen_ns, source)
  SELECT peer, jsonb_build_array(host || '.example:4433'), region, '["Data", "Query", "Event"]',
         now_ns - idle_hours * hour_ns, source
  FROM demo_peer;

  -- Most traffic takes the best peer for its type. One pick in six explores.
  INSERT INTO {schema}.journal
    (signal, signal_type, synapse, peer, score, signal_weight, explored, decided_at_ns, outcome,
     resolved_at_ns)
  SELECT decode(md5('signal ' || step), 'hex'), signal_type, synapse, peer,
         round(0.3 + 0.5 * weight, 3), round((0.3 + 0.7 * random())::numeric, 2), explored,
         decided_ns, outcome,
         decided_ns + CASE outcome WHEN 'pending' THEN NULL WHEN 'timed_out' THEN 30 * second_ns
                      ELSE (latency_ms * (1.5 + random()) * 1000000)::bigint END
  FROM (
    SELECT step, now_ns - step * 7 * second_ns AS decided_ns, random() AS luck,
           (ARRAY['Data', 'Data', 'Query', 'Event', 'custom:telemetry'])[1 + floor(random() * 5)]
             AS signal_type,
           random() < 1.0 / 6 AS explored, 3 + floor(random() * 3) AS explored_peer
    FROM generate_series(2000, 1, -1) AS step
  ) AS pick
  JOIN demo_peer ON n = CASE WHEN explored THEN explored_peer WHEN signal_type = 'Query' THEN 2
                             WHEN signal_type = 'Event' THEN 3 ELSE 1 END
  CROSS JOIN LATERAL (
    SELECT CASE WHEN step <= 4 THEN 'pending' WHEN luck >= error_rate THEN 'delivered'
                ELSE (ARRAY['timed_out', 'rejected', 'transport_failure'])[1 + step % 3] END
  ) AS result (outcome)
  ORDER BY decided_ns;

  -- The weakening peer has lately sent two bad signatures, for the health check to find.
  UPDATE {schema}.journal SET outcome = 'signature_failure'
  WHERE id IN (SELECT j.id FROM {schema}.journal j JOIN demo_peer USING (peer)
               WHERE n = 5 AND outcome <> 'pending' ORDER BY j.id DESC LIMIT 2);

  INSERT INTO {schema}.synapses
    (id, peer, weight, attenuation_factor, state, type_affinity, established_at_ns, last_active_ns,
     signals_transmitted, signals_received, avg_latency_ns, error_rate, signature_failures,
     failure_window_start_ns)
  SELECT synapse, peer, weight, 0.9, state, coalesce(affinity, '{}'),
         now_ns - CASE state WHEN 'forming' THEN 0 ELSE 720 * hour_ns END,
         coalesce(last_ns, now_ns - idle_hours * hour_ns), coalesce(sent, 0),
         coalesce(sent * 0.8, 0), latency_ms * 1000000::bigint, error_rate,
         coalesce(bad_signatures, 0), coalesce(first_bad_ns, 0)
  FROM demo_peer
  LEFT JOIN (
    SELECT peer, jsonb_object_agg(replace(signal_type, 'custom:', ''), delivered) AS affinity,
           sum(sent) AS sent, max(last_ns) AS last_ns, sum(bad_signatures) AS bad_signatures,
           min(first_bad_ns) AS first_bad_ns
    FROM (
      SELECT peer, signal_type, count(*) AS sent, max(decided_at_ns) AS last_ns,
             count(*) FILTER (WHERE outcome = 'delivered') AS delivered,
             count(*) FILTER (WHERE outcome = 'signature_failure') AS bad_signatures,
             min(decided_at_ns) FILTER (WHERE outcome = 'signature_failure') AS first_bad_ns
      FROM {schema}.journal GROUP BY peer, signal_type
    ) AS by_type GROUP BY peer
  ) AS traffic USING (peer);

  INSERT INTO {schema}.influence (peer, magnitude, at_ns)
  SELECT peer, 0.05 * signal_weight, resolved_at_ns FROM {schema}.journal
  WHERE outcome = 'delivered' ORDER BY id DESC LIMIT 6;

  -- Kept for an hour, where a node keeps five minutes, so that a running demo still has some.
  INSERT INTO {schema}.seen_signals (id, expires_ns)
  SELECT signal, decided_at_ns + hour_ns FROM {schema}.journal ORDER BY id DESC LIMIT 600;

  INSERT INTO {schema}.activation
    (potential, threshold, refractory_until_ns, signals_fired, taken_at_ns)
  VALUES (0.31, 0.55, now_ns - 7 * second_ns, 1874, now_ns - 2 * second_ns);

  INSERT INTO {schema}.meta (key, value) VALUES ('node-id', sha256('demo node'));
END
$a_tag_that_no_schema_name_can_contain_because_it_is_over_63_bytes_long$;

-- The ledger that the first migration would have made, as if the shop had been built through it.
CREATE TABLE {schema}.migrations (
  version         bigint PRIMARY KEY,
  name            text NOT NULL,
  applied_at      timestamptz NOT NULL DEFAULT now(),
  statement_count integer NOT NULL DEFAULT 0
);
INSERT INTO {schema}.migrations (version, name, applied_at, statement_count)
SELECT extract(epoch FROM applied_at) * 1000, name, applied_at, statement_count
FROM (VALUES ('create_shop', 700, 48), ('add_reviews', 190, 2), ('track_product_views', 31, 6))
       AS past (name, days_ago, statement_count),
     LATERAL (SELECT date_trunc('second', now()) - days_ago * interval '1 day') AS t (applied_at);

ANALYZE {schema}.synapses, {schema}.peers, {schema}.journal, {schema}.activation,
        {schema}.seen_signals, {schema}.influence, {schema}.meta, {schema}.signal_history,
        {schema}.schema_version, {schema}.migrations;
