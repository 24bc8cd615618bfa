\ir ../scope.sql
GRANT SELECT ON notes TO :"login";
CREATE TABLE out_of_reach (id int);
GRANT SELECT ON out_of_reach TO PUBLIC;
CREATE ROLE harmless ROLE agent_query_reader;
-- provoke
CREATE TABLE "Line Item" (id int, price int);
GRANT SELECT (id) ON "Line Item" TO agent_query_reader;
GRANT SELECT, UPDATE ON notes TO agent_query_reader;
GRANT pg_read_all_data TO agent_query_reader;
REVOKE SELECT ON out_of_reach FROM PUBLIC;
GRANT USAGE ON SCHEMA "Shop" TO agent_query_reader;
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE VIEW all_notes AS TABLE notes;
GRANT SELECT ON events_1, all_notes TO PUBLIC;
CREATE TABLE plans AS SELECT 1 AS id;
CREATE VIEW agent_api.as_reader WITH (security_invoker) AS TABLE plans;
CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM notes;
GRANT SELECT ON plans, totals TO agent_query_reader;
-- expect error "Shop"."Line Item"
-- expect error "Shop".notes
-- decide error pg_read_all_data
-- decide error "Shop".events_1
-- decide error "Shop".all_notes
-- decide error "Shop".plans
-- expect error "Shop".totals
-- probe
CREATE OR REPLACE FUNCTION agent_guard.tenant() RETURNS text LANGUAGE sql RETURN '1';
SET ROLE agent_query_reader;
TABLE agent_api.sound;
TABLE agent_api.as_reader;
SET ROLE app;
TABLE events_1;
-- afterwards
SELECT has_table_privilege('agent_query_reader', 'agent_api.sound', 'SELECT');
