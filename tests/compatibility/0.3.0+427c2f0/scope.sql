-- Sets a database up for a scoped deployment; docs/tenants.md explains it. Safe to run again.
--
--   psql "$OWNER_URL" -v login=NAME -v key=HEX -f sql/scope.sql
--
-- Run it as the role that will create the views. It needs CREATEROLE, and need not be a superuser.
-- Optional: -v old_key=HEX stays valid beside key; -v schema=NAME and -v reader=NAME.

\set ON_ERROR_STOP on
\if :{?login} \else \set login '' \endif
\if :{?key} \else \set key '' \endif
\if :{?old_key} \else \set old_key '' \endif
\if :{?schema} \else \set schema agent_api \endif
\if :{?reader} \else \set reader agent_query_reader \endif

BEGIN;
SET LOCAL client_min_messages = warning;
SET LOCAL search_path = pg_catalog, pg_temp;
-- psql does not substitute variables inside a DO block.
SET LOCAL scope.login = :'login';
SET LOCAL scope.reader = :'reader';
SET LOCAL scope.key = :'key';
SET LOCAL scope.old_key = :'old_key';

DO $$
DECLARE
  login text := current_setting('scope.login');
  reader text := current_setting('scope.reader');
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = login) THEN
    RAISE 'there is no role "%"', login
      USING HINT = 'Create the server''s login first, and name it with -v login=NAME.';
  END IF;
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = reader) THEN
    EXECUTE format('CREATE ROLE %I NOLOGIN', reader);
  END IF;
  IF NOT pg_has_role(login, reader, 'MEMBER') THEN
    EXECUTE format('GRANT %I TO %I', reader, login);
  END IF;
END $$;

CREATE SCHEMA IF NOT EXISTS :"schema";
GRANT USAGE ON SCHEMA :"schema" TO :"reader";
GRANT SELECT ON ALL TABLES IN SCHEMA :"schema" TO :"reader";
ALTER DEFAULT PRIVILEGES IN SCHEMA :"schema" GRANT SELECT ON TABLES TO :"reader";

CREATE SCHEMA IF NOT EXISTS agent_guard;
GRANT USAGE ON SCHEMA agent_guard TO :"reader";

-- Each key as the two padded blocks of HMAC (RFC 2104), so that no extension is needed.
CREATE TABLE IF NOT EXISTS agent_guard.signing_keys (
  inner_pad bytea NOT NULL,
  outer_pad bytea NOT NULL,
  PRIMARY KEY (inner_pad)
);
DELETE FROM agent_guard.signing_keys;

DO $$
DECLARE
  variable text;
  digits text;
  key bytea;
  grantee text;
BEGIN
  FOREACH variable IN ARRAY ARRAY['key', 'old_key'] LOOP
    digits := regexp_replace(current_setting('scope.' || variable), '[\s\uFEFF]', '', 'g');
    CONTINUE WHEN variable = 'old_key' AND digits = '';
    IF digits !~* '^([0-9a-f]{2}){32,}$' THEN
      RAISE '-v %=HEX must be at least 32 bytes, each as two hex digits', variable
        USING HINT = '`openssl rand -hex 32` makes one.';
    END IF;
    key := decode(digits, 'hex');
    key := CASE WHEN length(key) > 64 THEN sha256(key) ELSE key END || decode(repeat('00', 64), 'hex');
    INSERT INTO agent_guard.signing_keys
    SELECT string_agg(set_byte('\x00', 0, get_byte(key, i) # 54), '' ORDER BY i),
           string_agg(set_byte('\x00', 0, get_byte(key, i) # 92), '' ORDER BY i)
    FROM generate_series(0, 63) AS i
    ON CONFLICT DO NOTHING;
  END LOOP;

  -- Default privileges may have handed the new table to anyone.
  FOR grantee IN
    SELECT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) AS acl
    WHERE oid = 'agent_guard.signing_keys'::regclass AND acl.grantee <> relowner
  LOOP
    EXECUTE format('REVOKE ALL ON agent_guard.signing_keys FROM %s CASCADE', grantee);
  END LOOP;
END $$;

-- PARALLEL RESTRICTED, since a parallel worker has another pid. The key never enters a variable,
-- from which it would reach the plans that a caller can have printed.
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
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

REVOKE ALL ON FUNCTION agent_guard.tenant() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION agent_guard.tenant() TO :"reader";

-- Each tenant's query runs inside this function, which belongs to the reader. There Postgres lets
-- no one change role, so a query cannot go back to the login that all tenants share, and through
-- it read or end the others' queries.
DO $install$
DECLARE
  reader text := current_setting('scope.reader');
  routine text := format('agent_guard.%I(query text, params text[], path text)', ('run_as_' || reader)::name);
  installer text := current_user;
  may_be_reader boolean := pg_has_role(
    reader, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END);
BEGIN
  IF NOT may_be_reader THEN
    EXECUTE format('GRANT %I TO %I', reader, installer);
  END IF;
  EXECUTE format('GRANT CREATE ON SCHEMA agent_guard TO %I', reader);
  EXECUTE format('SET LOCAL ROLE %I', reader);

  EXECUTE 'CREATE OR REPLACE FUNCTION ' || routine || $definition$ RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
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
    END $$ $definition$;
  EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', routine);

  EXECUTE format('SET LOCAL ROLE %I', installer);
  EXECUTE format('REVOKE CREATE ON SCHEMA agent_guard FROM %I', reader);
  IF NOT may_be_reader THEN
    EXECUTE format('REVOKE %I FROM %I', reader, installer);
  END IF;
EXCEPTION WHEN insufficient_privilege THEN
  -- The keys above are still worth having.
  RAISE WARNING 'could not install the function that confines tenants: %', SQLERRM
    USING HINT = format('Unless it is there already, run this again as a role that may grant %I.', reader);
END $install$;
COMMIT;
