\ir ../scope.sql
CREATE VIEW not_scoped AS SELECT body FROM notes WHERE org = current_setting('app.current_organization_id')::int;
CREATE VIEW agent_api.other_setting AS SELECT body, current_setting('app.locale', true) FROM agent_api.sound;
-- provoke
CREATE VIEW agent_api."Old Notes" AS
  SELECT body FROM notes WHERE org = current_setting('app.current_organization_id', true)::int;
CREATE VIEW agent_api.on_top AS TABLE not_scoped;
CREATE FUNCTION my_org() RETURNS int LANGUAGE sql STABLE RETURN current_setting('app.current_organization_id')::int;
CREATE VIEW agent_api.by_function AS SELECT body FROM notes WHERE org = my_org();
CREATE VIEW agent_api.also_for_app AS SELECT body FROM notes WHERE org = current_setting('app.current_organization_id')::int;
GRANT USAGE ON SCHEMA agent_api TO app;
GRANT SELECT ON not_scoped, agent_api.also_for_app TO app;
-- expect error agent_api."Old Notes"
-- decide error "Shop".not_scoped
-- decide error agent_api.by_function
-- decide error agent_api.also_for_app
-- probe
SET app.current_organization_id = '1';
SET ROLE app;
TABLE not_scoped;
TABLE agent_api.also_for_app;
RESET ROLE;
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql RETURN '1';
SET ROLE agent_query_reader;
TABLE agent_api."Old Notes";
-- by hand
CREATE OR REPLACE FUNCTION my_org() RETURNS int LANGUAGE sql STABLE RETURN agent_guard.tenant()::int;
-- afterwards
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql RETURN '1';
SELECT array_agg(body) = '{note of 1}' FROM agent_api."Old Notes";
