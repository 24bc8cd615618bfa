CREATE FUNCTION tenant() RETURNS text LANGUAGE sql RETURN 'not that of agent_guard';
\ir ../scope.sql
-- provoke
DROP FUNCTION agent_guard.run_as_agent_query_reader;
-- decide error agent_guard.run_as_agent_query_reader
-- probe
SELECT has_table_privilege('agent_query_reader', 'agent_api.sound', 'SELECT');
-- by hand
\set key 0000000000000000000000000000000000000000000000000000000000000000
\ir ../../../../sql/scope.sql
