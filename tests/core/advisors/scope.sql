-- The shape of a scoped database. The checks look at who calls the function, not at what it does.
SELECT 'CREATE ROLE agent_query_reader' WHERE to_regrole('agent_query_reader') IS NULL \gexec
CREATE SCHEMA agent_api;
CREATE SCHEMA agent_guard;
CREATE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql STABLE
  AS $$SELECT coalesce(current_setting('app.current_organization_id', true), '1')$$;
CREATE TABLE notes AS SELECT org, 'note of ' || org AS body FROM generate_series(1, 2) org;
CREATE VIEW agent_api.sound WITH (security_barrier) AS
  SELECT body FROM notes WHERE org = (SELECT agent_guard.tenant())::int OFFSET 0;
GRANT SELECT ON agent_api.sound TO agent_query_reader;
