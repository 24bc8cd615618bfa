-- Set up by 0.3.0+427c2f0, and dumped by record.mjs.

SET default_transaction_read_only = off;

SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;

CREATE ROLE agent_query_reader;
ALTER ROLE agent_query_reader WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB NOLOGIN NOREPLICATION NOBYPASSRLS;
CREATE ROLE mcp_reader;
ALTER ROLE mcp_reader WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS;
CREATE ROLE mcp_scoped;
ALTER ROLE mcp_scoped WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS;
CREATE ROLE shop_owner;
ALTER ROLE shop_owner WITH NOSUPERUSER INHERIT CREATEROLE NOCREATEDB LOGIN NOREPLICATION NOBYPASSRLS;

GRANT agent_query_reader TO mcp_scoped;

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE DATABASE shop WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';

ALTER DATABASE shop OWNER TO shop_owner;

\connect shop

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA agent_api;

ALTER SCHEMA agent_api OWNER TO shop_owner;

CREATE SCHEMA agent_guard;

ALTER SCHEMA agent_guard OWNER TO shop_owner;

CREATE SCHEMA ntl;

ALTER SCHEMA ntl OWNER TO shop_owner;

CREATE TYPE public.status AS ENUM (
    'placed',
    'paid'
);

ALTER TYPE public.status OWNER TO shop_owner;

CREATE FUNCTION agent_guard.run_as_agent_query_reader(query text, params text[], path text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    DECLARE
      result refcursor := 'agent_rows';
      given int := cardinality(params);
      needed int;
      run text := concat('EXECUTE agent_query',
                         '(' || (SELECT string_agg(quote_nullable(param), ', ') FROM unnest(params) param) || ')');
    BEGIN
      PERFORM set_config('search_path', path, true);
      -- Unlike EXECUTE ... USING, PREPARE infers the types of parameters. The server deallocates it.
      EXECUTE 'PREPARE agent_query AS ' || query;
      SELECT pg_catalog.cardinality(parameter_types) INTO needed
      FROM pg_catalog.pg_prepared_statements WHERE name = 'agent_query';
      IF given <> needed THEN
        RAISE protocol_violation USING MESSAGE =
          pg_catalog.format('the call supplies %s parameters, but the query requires %s', given, needed);
      END IF;
      -- A cursor over EXECUTE stores all its rows at the first move, so none is made outside.
      OPEN result SCROLL FOR EXECUTE run;
      MOVE FORWARD ALL IN result;
      MOVE ABSOLUTE 0 IN result;
    END $$;

ALTER FUNCTION agent_guard.run_as_agent_query_reader(query text, params text[], path text) OWNER TO agent_query_reader;

CREATE FUNCTION agent_guard.tenant() RETURNS text
    LANGUAGE plpgsql STABLE SECURITY DEFINER PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  tenant text := current_setting('app.current_organization_id', true);
  signature text := current_setting('app.current_organization_signature', true);
  signed bytea := convert_to(
    concat(tenant, ':', pg_backend_pid(), ':', extract(epoch FROM transaction_timestamp())), 'UTF8');
BEGIN
  IF tenant <> '' AND EXISTS (
    SELECT FROM agent_guard.signing_keys
    WHERE encode(sha256(outer_pad || sha256(inner_pad || signed)), 'hex') = signature
  ) THEN
    RETURN tenant;
  END IF;
  RAISE insufficient_privilege USING
    MESSAGE = 'the tenant of this transaction has no valid signature',
    HINT = 'Either the query changed a setting, or the server and the database hold different signing keys.';
END $$;

ALTER FUNCTION agent_guard.tenant() OWNER TO shop_owner;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public.orders (
    id bigint NOT NULL,
    organization_id integer NOT NULL,
    customer_id integer,
    status public.status DEFAULT 'placed'::public.status NOT NULL,
    total numeric(20,2),
    is_gift boolean,
    tags text[],
    details jsonb,
    receipt bytea,
    due_on date,
    packed_at timestamp without time zone,
    placed_at timestamp with time zone,
    CONSTRAINT orders_total_check CHECK ((total >= (0)::numeric))
);

ALTER TABLE public.orders OWNER TO shop_owner;

COMMENT ON TABLE public.orders IS 'What was bought.';

COMMENT ON COLUMN public.orders.total IS 'With tax';

CREATE VIEW agent_api.orders WITH (security_barrier='true') AS
 SELECT orders.id,
    orders.status,
    orders.total,
    orders.placed_at
   FROM public.orders
  WHERE (orders.organization_id = ( SELECT (agent_guard.tenant())::integer AS tenant))
 OFFSET 0;

ALTER TABLE agent_api.orders OWNER TO shop_owner;

COMMENT ON VIEW agent_api.orders IS 'Your orders';

COMMENT ON COLUMN agent_api.orders.total IS 'With tax';

CREATE TABLE agent_guard.signing_keys (
    inner_pad bytea NOT NULL,
    outer_pad bytea NOT NULL
);

ALTER TABLE agent_guard.signing_keys OWNER TO shop_owner;

CREATE TABLE ntl.activation (
    singleton boolean DEFAULT true NOT NULL,
    potential real NOT NULL,
    threshold real NOT NULL,
    refractory_until_ns bigint NOT NULL,
    signals_fired bigint NOT NULL,
    taken_at_ns bigint NOT NULL,
    CONSTRAINT activation_singleton_check CHECK (singleton)
);

ALTER TABLE ntl.activation OWNER TO shop_owner;

CREATE TABLE ntl.influence (
    id bigint NOT NULL,
    peer bytea NOT NULL,
    magnitude real NOT NULL,
    at_ns bigint NOT NULL,
    CONSTRAINT influence_magnitude_check CHECK ((magnitude >= (0)::double precision))
);

ALTER TABLE ntl.influence OWNER TO shop_owner;

CREATE SEQUENCE ntl.influence_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER TABLE ntl.influence_id_seq OWNER TO shop_owner;

ALTER SEQUENCE ntl.influence_id_seq OWNED BY ntl.influence.id;

CREATE TABLE ntl.journal (
    id bigint NOT NULL,
    signal bytea NOT NULL,
    signal_type text NOT NULL,
    synapse text NOT NULL,
    peer bytea NOT NULL,
    score real NOT NULL,
    signal_weight real NOT NULL,
    explored boolean DEFAULT false NOT NULL,
    decided_at_ns bigint NOT NULL,
    outcome text NOT NULL,
    resolved_at_ns bigint,
    CONSTRAINT journal_outcome_check CHECK ((outcome = ANY (ARRAY['pending'::text, 'delivered'::text, 'rejected'::text, 'timed_out'::text, 'transport_failure'::text, 'signature_failure'::text])))
);

ALTER TABLE ntl.journal OWNER TO shop_owner;

CREATE SEQUENCE ntl.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

ALTER TABLE ntl.journal_id_seq OWNER TO shop_owner;

ALTER SEQUENCE ntl.journal_id_seq OWNED BY ntl.journal.id;

CREATE TABLE ntl.meta (
    key text NOT NULL,
    value bytea NOT NULL
);

ALTER TABLE ntl.meta OWNER TO shop_owner;

CREATE TABLE ntl.migrations (
    version bigint NOT NULL,
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL,
    statement_count integer DEFAULT 0 NOT NULL,
    checksum text,
    applied_by text
);

ALTER TABLE ntl.migrations OWNER TO shop_owner;

CREATE TABLE ntl.peers (
    id bytea NOT NULL,
    addresses jsonb DEFAULT '[]'::jsonb NOT NULL,
    region text,
    advertised_types jsonb DEFAULT '[]'::jsonb NOT NULL,
    last_seen_ns bigint NOT NULL,
    source text NOT NULL,
    CONSTRAINT peers_source_check CHECK ((source = ANY (ARRAY['configured'::text, 'bootstrap'::text, 'discovered'::text, 'observed'::text])))
);

ALTER TABLE ntl.peers OWNER TO shop_owner;

CREATE TABLE ntl.schema_version (
    singleton boolean DEFAULT true NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT schema_version_singleton_check CHECK (singleton)
);

ALTER TABLE ntl.schema_version OWNER TO shop_owner;

CREATE TABLE ntl.seen_signals (
    id bytea NOT NULL,
    expires_ns bigint NOT NULL
);

ALTER TABLE ntl.seen_signals OWNER TO shop_owner;

CREATE TABLE ntl.signal_history (
    id bytea NOT NULL,
    body bytea NOT NULL,
    added_ns bigint NOT NULL
);

ALTER TABLE ntl.signal_history OWNER TO shop_owner;

CREATE TABLE ntl.synapses (
    id text NOT NULL,
    peer bytea NOT NULL,
    weight real NOT NULL,
    attenuation_factor real NOT NULL,
    state text NOT NULL,
    type_affinity jsonb DEFAULT '{}'::jsonb NOT NULL,
    established_at_ns bigint NOT NULL,
    last_active_ns bigint NOT NULL,
    signals_transmitted bigint DEFAULT 0 NOT NULL,
    signals_received bigint DEFAULT 0 NOT NULL,
    avg_latency_ns bigint DEFAULT 0 NOT NULL,
    error_rate real DEFAULT 0 NOT NULL,
    signature_failures integer DEFAULT 0 NOT NULL,
    failure_window_start_ns bigint DEFAULT 0 NOT NULL,
    CONSTRAINT synapses_attenuation_factor_check CHECK (((attenuation_factor >= (0)::double precision) AND (attenuation_factor <= (1)::double precision))),
    CONSTRAINT synapses_error_rate_check CHECK (((error_rate >= (0)::double precision) AND (error_rate <= (1)::double precision))),
    CONSTRAINT synapses_signature_failures_check CHECK ((signature_failures >= 0)),
    CONSTRAINT synapses_state_check CHECK ((state = ANY (ARRAY['forming'::text, 'active'::text, 'weakening'::text, 'dormant'::text, 'pruned'::text]))),
    CONSTRAINT synapses_weight_check CHECK (((weight >= (0)::double precision) AND (weight <= (1)::double precision)))
);

ALTER TABLE ntl.synapses OWNER TO shop_owner;

CREATE TABLE public.customers (
    id integer NOT NULL,
    organization_id integer NOT NULL,
    name text NOT NULL
);

ALTER TABLE public.customers OWNER TO shop_owner;

COMMENT ON TABLE public.customers IS 'Who bought it.';

ALTER TABLE public.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE ONLY ntl.influence ALTER COLUMN id SET DEFAULT nextval('ntl.influence_id_seq'::regclass);

ALTER TABLE ONLY ntl.journal ALTER COLUMN id SET DEFAULT nextval('ntl.journal_id_seq'::regclass);

COPY agent_guard.signing_keys (inner_pad, outer_pad) FROM stdin;
\\x37157351bf9dfbd937157351bf9dfbd937157351bf9dfbd937157351bf9dfbd93636363636363636363636363636363636363636363636363636363636363636	\\x5d7f193bd5f791b35d7f193bd5f791b35d7f193bd5f791b35d7f193bd5f791b35c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c
\.

COPY ntl.activation (singleton, potential, threshold, refractory_until_ns, signals_fired, taken_at_ns) FROM stdin;
t	0.25	0.5	1767225600000000000	1874	1767225601000000000
\.

COPY ntl.influence (id, peer, magnitude, at_ns) FROM stdin;
1	\\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb	0.5	1767225400012000000
\.

COPY ntl.journal (id, signal, signal_type, synapse, peer, score, signal_weight, explored, decided_at_ns, outcome, resolved_at_ns) FROM stdin;
1	\\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b	Data	to-a	\\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb	0.5	1	f	1767225400000000000	delivered	1767225400012000000
2	\\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35	Query	to-b	\\x3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d	0.25	0.5	t	1767225500000000000	signature_failure	1767225500230000000
3	\\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce	custom:telemetry	to-a	\\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb	0.5	0.75	f	1767225600000000000	pending	\N
\.

COPY ntl.meta (key, value) FROM stdin;
node-id	\\x545ea538461003efdc8c81c244531b003f6f26cfccf6c0073b3239fdedf49446
\.

COPY ntl.migrations (version, name, applied_at, statement_count, checksum, applied_by) FROM stdin;
1798801591898	shop	2027-01-01 11:06:31.897785+00	7	3680fcae50a860c93acdd068be55e496ed2980ea2d3a274c63f8f585184f00b9	operator
1798801592352	access	2027-01-01 11:06:32.352368+00	6	bf348f7863811abf326a11b3a544e65acd10a7a3f79c6e21b991fe4b82b77885	operator
1798801592490	tidy	2027-01-01 11:06:32.490258+00	1	1e2c915b3b03753406ffc40a02d3c1a66f5eec5f9999d635da067aad51f4736c	operator
1798801592610	tidy	2027-01-01 11:06:32.61004+00	1	76c3dbf7db449fab0413bd566944e47d75efad294e25d3a41b90d7c31679acca	operator
1798801592943	by_day	2027-01-01 11:06:32.942561+00	1	42d5682b4deb4b3d14a76651f691dca1781dbd28b196fbe04e8417aa6fd83b9f	operator
\.

COPY ntl.peers (id, addresses, region, advertised_types, last_seen_ns, source) FROM stdin;
\\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb	["a.example:4433"]	af-south	["Data"]	1767225600000000001	discovered
\\x3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d	[]	\N	[]	1767225600000000002	observed
\.

COPY ntl.schema_version (singleton, version, applied_at) FROM stdin;
t	1	2027-01-01 11:06:31.496148+00
\.

COPY ntl.seen_signals (id, expires_ns) FROM stdin;
\\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b	1
\\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce	9000000000000000000
\.

COPY ntl.signal_history (id, body, added_ns) FROM stdin;
\\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b	\\xc0ffee	1767225400000000000
\.

COPY ntl.synapses (id, peer, weight, attenuation_factor, state, type_affinity, established_at_ns, last_active_ns, signals_transmitted, signals_received, avg_latency_ns, error_rate, signature_failures, failure_window_start_ns) FROM stdin;
to-a	\\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb	0.75	0.9	active	{"Data": 3, "Query": 1}	1767139200000000000	1767225600000000000	9007199254740993	7	12000000	0.25	0	0
to-b	\\x3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d	0.125	0.9	weakening	{"Data": 1}	1767139200000000000	1767225500000000000	2	1	230000000	0.5	1	1767225500000000000
\.

COPY public.customers (id, organization_id, name) FROM stdin;
1	1	Café Tūī
2	1	O'Neill
3	2	Hill Tours
\.

COPY public.orders (id, organization_id, customer_id, status, total, is_gift, tags, details, receipt, due_on, packed_at, placed_at) FROM stdin;
1	1	1	paid	123456789012345678.90	t	{rye,"two words"}	{"floor": 3}	\\x00ff	2026-03-04	2026-03-02 08:15:00	2026-03-01 22:30:00.123456+00
2	1	\N	placed	\N	\N	\N	\N	\N	\N	\N	\N
3	2	3	placed	0.10	f	{}	{"floor": 0}	\\x	2026-12-31	2026-12-30 00:00:00	2026-12-29 00:00:00+00
\.

SELECT pg_catalog.setval('ntl.influence_id_seq', 1, true);

SELECT pg_catalog.setval('ntl.journal_id_seq', 3, true);

SELECT pg_catalog.setval('public.orders_id_seq', 3, true);

ALTER TABLE ONLY agent_guard.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (inner_pad);

ALTER TABLE ONLY ntl.activation
    ADD CONSTRAINT activation_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY ntl.influence
    ADD CONSTRAINT influence_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ntl.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ntl.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (key);

ALTER TABLE ONLY ntl.migrations
    ADD CONSTRAINT migrations_applied_once UNIQUE (name, checksum);

ALTER TABLE ONLY ntl.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY ntl.peers
    ADD CONSTRAINT peers_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ntl.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY ntl.seen_signals
    ADD CONSTRAINT seen_signals_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ntl.signal_history
    ADD CONSTRAINT signal_history_pkey PRIMARY KEY (id);

ALTER TABLE ONLY ntl.synapses
    ADD CONSTRAINT synapses_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

CREATE INDEX idx_influence_peer_at ON ntl.influence USING btree (peer, at_ns);

CREATE INDEX idx_journal_decided ON ntl.journal USING btree (decided_at_ns DESC, id DESC);

CREATE INDEX idx_journal_pending ON ntl.journal USING btree (decided_at_ns) WHERE (outcome = 'pending'::text);

CREATE INDEX idx_journal_signal_peer ON ntl.journal USING btree (signal, peer);

CREATE INDEX idx_journal_type ON ntl.journal USING btree (signal_type, decided_at_ns DESC);

CREATE INDEX idx_peers_last_seen ON ntl.peers USING btree (last_seen_ns DESC);

CREATE INDEX idx_peers_region ON ntl.peers USING btree (region);

CREATE INDEX idx_peers_source ON ntl.peers USING btree (source);

CREATE INDEX idx_seen_expires ON ntl.seen_signals USING btree (expires_ns);

CREATE INDEX idx_signal_history_added ON ntl.signal_history USING btree (added_ns);

CREATE INDEX idx_synapses_affinity ON ntl.synapses USING gin (type_affinity);

CREATE INDEX idx_synapses_last_active ON ntl.synapses USING btree (last_active_ns);

CREATE UNIQUE INDEX idx_synapses_peer ON ntl.synapses USING btree (peer);

CREATE INDEX idx_synapses_state ON ntl.synapses USING btree (state);

CREATE INDEX idx_synapses_weight ON ntl.synapses USING btree (weight DESC, id);

CREATE INDEX orders_placed_at_idx ON public.orders USING btree (placed_at);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES public.customers(id) ON DELETE CASCADE;

GRANT USAGE ON SCHEMA agent_api TO agent_query_reader;

GRANT USAGE ON SCHEMA agent_guard TO agent_query_reader;

GRANT USAGE ON SCHEMA ntl TO mcp_reader;

GRANT USAGE ON SCHEMA public TO mcp_reader;

REVOKE ALL ON FUNCTION agent_guard.run_as_agent_query_reader(query text, params text[], path text) FROM PUBLIC;

REVOKE ALL ON FUNCTION agent_guard.tenant() FROM PUBLIC;
GRANT ALL ON FUNCTION agent_guard.tenant() TO agent_query_reader;

GRANT SELECT ON TABLE public.orders TO mcp_reader;

GRANT SELECT ON TABLE agent_api.orders TO agent_query_reader;

GRANT SELECT ON TABLE ntl.activation TO mcp_reader;

GRANT SELECT ON TABLE ntl.influence TO mcp_reader;

GRANT SELECT ON TABLE ntl.journal TO mcp_reader;

GRANT SELECT ON TABLE ntl.meta TO mcp_reader;

GRANT SELECT ON TABLE ntl.migrations TO mcp_reader;

GRANT SELECT ON TABLE ntl.peers TO mcp_reader;

GRANT SELECT ON TABLE ntl.schema_version TO mcp_reader;

GRANT SELECT ON TABLE ntl.seen_signals TO mcp_reader;

GRANT SELECT ON TABLE ntl.signal_history TO mcp_reader;

GRANT SELECT ON TABLE ntl.synapses TO mcp_reader;

GRANT SELECT ON TABLE public.customers TO mcp_reader;

ALTER DEFAULT PRIVILEGES FOR ROLE shop_owner IN SCHEMA agent_api GRANT SELECT ON TABLES  TO agent_query_reader;

ALTER DEFAULT PRIVILEGES FOR ROLE shop_owner IN SCHEMA public GRANT SELECT ON TABLES  TO mcp_reader;
