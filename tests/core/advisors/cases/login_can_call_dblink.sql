CREATE EXTENSION dblink; -- In a schema that the login cannot use.
CREATE FUNCTION public.dblink_exec(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
-- provoke
GRANT USAGE ON SCHEMA "Shop" TO :"login";
GRANT EXECUTE ON FUNCTION dblink_connect_u(text) TO :"login";
-- decide warning login_can_call_dblink
-- probe
SET ROLE :"login";
SELECT pg_temp.refusal($$SELECT dblink_exec('no connection', '')$$);
-- afterwards
SELECT NOT has_function_privilege(:'login', 'dblink_exec(text, text)', 'EXECUTE');
SELECT has_function_privilege('app', 'dblink_exec(text, text)', 'EXECUTE');
