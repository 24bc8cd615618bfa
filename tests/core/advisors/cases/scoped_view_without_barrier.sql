\ir ../scope.sql
CREATE VIEW agent_api.on_top AS SELECT upper(body) FROM agent_api.sound;
CREATE VIEW helper AS SELECT body FROM notes WHERE org = agent_guard.tenant()::int;
CREATE VIEW agent_api.fences_helper WITH (security_barrier = on) AS TABLE helper LIMIT 5 OFFSET 0;
CREATE VIEW not_scoped AS TABLE notes;
-- provoke
CREATE VIEW agent_api."No Offset" WITH (security_barrier) AS
  SELECT body FROM notes WHERE org = (SELECT agent_guard.tenant())::int;
CREATE VIEW agent_api.no_option WITH (security_barrier = false) AS
  SELECT body FROM notes WHERE org = (SELECT agent_guard.tenant())::int OFFSET 0;
CREATE VIEW agent_api.inner_offset WITH (security_barrier) AS
  SELECT body FROM (TABLE notes OFFSET 0) n WHERE org = (SELECT agent_guard.tenant())::int;
CREATE SCHEMA "Other Api" CREATE VIEW by_function AS
  SELECT body FROM "Shop".notes WHERE org = (SELECT agent_guard.tenant())::int;
CREATE VIEW agent_api.checked AS SELECT * FROM notes WHERE org = agent_guard.tenant()::int WITH CHECK OPTION;
CREATE VIEW agent_api.written AS SELECT * FROM notes WHERE org = agent_guard.tenant()::int;
GRANT USAGE ON SCHEMA agent_api TO app;
GRANT EXECUTE ON FUNCTION agent_guard.tenant() TO app;
GRANT UPDATE ON agent_api.written TO app;
-- expect error agent_api."No Offset"
-- expect error agent_api.no_option
-- expect error agent_api.inner_offset
-- expect error "Other Api".by_function
-- decide error agent_api.checked
-- decide error agent_api.written
-- probe
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql RETURN '1';
INSERT INTO agent_api.checked VALUES (1, 'new');
SELECT pg_temp.refusal($$INSERT INTO agent_api.checked VALUES (2, 'new')$$);
SET ROLE app;
UPDATE agent_api.written SET body = 'changed';
SET ROLE agent_query_reader;
TABLE agent_api."No Offset";
TABLE agent_api.inner_offset;
-- afterwards
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql RETURN '1';
SELECT array_agg(body) = '{note of 1}' FROM agent_api."No Offset";
