-- The openNTL storage schema, version 1. Safe to run again, and from several sessions at once.
--
-- It is one statement so that it applies whole or not at all, even under a psql that carries on
-- after an error. Columns ending in _ns hold nanoseconds; instants count from the Unix epoch.
DO $a_tag_that_no_schema_name_can_contain_because_it_is_over_63_bytes_long$
DECLARE
  stored_version int;
  wanted record;
BEGIN
  -- There is nothing to lock yet, so the loser of a race carries on with what the winner made.
  BEGIN
    IF to_regnamespace('{schema}') IS NULL THEN
      CREATE SCHEMA {schema};
    END IF;
  EXCEPTION WHEN unique_violation OR duplicate_schema THEN NULL;
  END;
  BEGIN
    CREATE TABLE IF NOT EXISTS {schema}.schema_version (
      singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
      version    integer NOT NULL,
      applied_at timestamptz NOT NULL DEFAULT now()
    );
  EXCEPTION WHEN unique_violation OR duplicate_table OR duplicate_object THEN NULL;
  END;

  -- This mode queues other runs of this script and lets readers through.
  LOCK TABLE {schema}.schema_version IN SHARE ROW EXCLUSIVE MODE;
  SELECT version INTO stored_version FROM {schema}.schema_version;
  IF stored_version > 1 THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('schema {schema} is at version %s, newer than version 1', stored_version),
      HINT = 'Use a release that knows the newer version. Nothing was changed.';
  END IF;

  CREATE TABLE IF NOT EXISTS {schema}.synapses (
    id                  text PRIMARY KEY,
    peer                bytea NOT NULL,
    weight              real NOT NULL CHECK (weight BETWEEN 0 AND 1),
    attenuation_factor  real NOT NULL CHECK (attenuation_factor BETWEEN 0 AND 1),
    state               text NOT NULL
                        CHECK (state IN ('forming', 'active', 'weakening', 'dormant', 'pruned')),
    type_affinity       jsonb NOT NULL DEFAULT '{}',
    established_at_ns   bigint NOT NULL,
    last_active_ns      bigint NOT NULL,
    signals_transmitted bigint NOT NULL DEFAULT 0,
    signals_received    bigint NOT NULL DEFAULT 0,
    avg_latency_ns      bigint NOT NULL DEFAULT 0,
    error_rate          real NOT NULL DEFAULT 0 CHECK (error_rate BETWEEN 0 AND 1)
  );

  -- Early version-1 databases lack these two. We look first, since ALTER TABLE blocks readers
  -- even when it has nothing to add.
  IF (SELECT count(*) FROM pg_catalog.pg_attribute
      WHERE attrelid = '{schema}.synapses'::regclass
        AND attname IN ('signature_failures', 'failure_window_start_ns')) < 2 THEN
    ALTER TABLE {schema}.synapses
      ADD COLUMN IF NOT EXISTS signature_failures integer NOT NULL DEFAULT 0
        CHECK (signature_failures >= 0),
      ADD COLUMN IF NOT EXISTS failure_window_start_ns bigint NOT NULL DEFAULT 0;
  END IF;

  CREATE TABLE IF NOT EXISTS {schema}.peers (
    id               bytea PRIMARY KEY,
    addresses        jsonb NOT NULL DEFAULT '[]',
    region           text,
    advertised_types jsonb NOT NULL DEFAULT '[]',
    last_seen_ns     bigint NOT NULL,
    source           text NOT NULL
                     CHECK (source IN ('configured', 'bootstrap', 'discovered', 'observed'))
  );

  CREATE TABLE IF NOT EXISTS {schema}.journal (
    id             bigserial PRIMARY KEY,
    signal         bytea NOT NULL,
    signal_type    text NOT NULL,
    synapse        text NOT NULL,
    peer           bytea NOT NULL,
    score          real NOT NULL,
    signal_weight  real NOT NULL,
    explored       boolean NOT NULL DEFAULT false,
    decided_at_ns  bigint NOT NULL,
    outcome        text NOT NULL CHECK (outcome IN (
                     'pending', 'delivered', 'rejected', 'timed_out',
                     'transport_failure', 'signature_failure')),
    resolved_at_ns bigint
  );

  CREATE TABLE IF NOT EXISTS {schema}.activation (
    singleton           boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    potential           real NOT NULL,
    threshold           real NOT NULL,
    refractory_until_ns bigint NOT NULL,
    signals_fired       bigint NOT NULL,
    taken_at_ns         bigint NOT NULL
  );

  CREATE TABLE IF NOT EXISTS {schema}.seen_signals (
    id         bytea PRIMARY KEY,
    expires_ns bigint NOT NULL
  );

  CREATE TABLE IF NOT EXISTS {schema}.influence (
    id        bigserial PRIMARY KEY,
    peer      bytea NOT NULL,
    magnitude real NOT NULL CHECK (magnitude >= 0),
    at_ns     bigint NOT NULL
  );

  CREATE TABLE IF NOT EXISTS {schema}.meta (
    key   text PRIMARY KEY,
    value bytea NOT NULL
  );

  CREATE TABLE IF NOT EXISTS {schema}.signal_history (
    id       bytea PRIMARY KEY,
    body     bytea NOT NULL,
    added_ns bigint NOT NULL
  );

  -- CREATE INDEX IF NOT EXISTS would block a running node's writes even where the index exists.
  FOR wanted IN
    SELECT * FROM (VALUES
      ('INDEX', 'idx_synapses_weight', 'synapses (weight DESC, id)'),
      ('UNIQUE INDEX', 'idx_synapses_peer', 'synapses (peer)'),
      ('INDEX', 'idx_synapses_state', 'synapses (state)'),
      ('INDEX', 'idx_synapses_last_active', 'synapses (last_active_ns)'),
      ('INDEX', 'idx_synapses_affinity', 'synapses USING gin (type_affinity)'),
      ('INDEX', 'idx_peers_region', 'peers (region)'),
      ('INDEX', 'idx_peers_last_seen', 'peers (last_seen_ns DESC)'),
      ('INDEX', 'idx_peers_source', 'peers (source)'),
      ('INDEX', 'idx_journal_signal_peer', 'journal (signal, peer)'),
      ('INDEX', 'idx_journal_pending', 'journal (decided_at_ns) WHERE outcome = ''pending'''),
      ('INDEX', 'idx_journal_decided', 'journal (decided_at_ns DESC, id DESC)'),
      ('INDEX', 'idx_journal_type', 'journal (signal_type, decided_at_ns DESC)'),
      ('INDEX', 'idx_seen_expires', 'seen_signals (expires_ns)'),
      ('INDEX', 'idx_influence_peer_at', 'influence (peer, at_ns)'),
      ('INDEX', 'idx_signal_history_added', 'signal_history (added_ns)')
    ) AS indexes (kind, name, definition)
    WHERE to_regclass('{schema}.' || name) IS NULL
  LOOP
    EXECUTE format('CREATE %s %s ON {schema}.%s', wanted.kind, wanted.name, wanted.definition);
  END LOOP;

  IF stored_version IS DISTINCT FROM 1 THEN
    INSERT INTO {schema}.schema_version (version) VALUES (1)
    ON CONFLICT (singleton) DO UPDATE SET version = 1, applied_at = now();
  END IF;
END
$a_tag_that_no_schema_name_can_contain_because_it_is_over_63_bytes_long$;
