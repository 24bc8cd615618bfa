CREATE FUNCTION tenant() RETURNS text LANGUAGE sql RETURN 'not that of agent_guard';
-- provoke
\ir ../scope.sql
DROP FUNCTION IF EXISTS agent_guard.confined;
-- decide error agent_guard.confined
-- probe
SELECT has_table_privilege('agent_query_reader', 'agent_api.sound', 'SELECT');
-- by hand
CREATE FUNCTION agent_guard.confined(refcursor) RETURNS int LANGUAGE sql SECURITY DEFINER RETURN 1;
ALTER FUNCTION agent_guard.confined OWNER TO agent_query_reader;
