\ir ../scope.sql
GRANT SELECT ON notes TO :"login";
-- provoke
CREATE TABLE "Line Item" (id int, price int);
GRANT SELECT (id) ON "Line Item" TO agent_query_reader;
GRANT SELECT, UPDATE ON notes TO agent_query_reader;
GRANT pg_read_all_data TO agent_query_reader;
-- expect error "Shop"."Line Item"
-- expect error "Shop".notes
-- expect error pg_read_all_data
-- afterwards
SELECT has_table_privilege('agent_query_reader', 'agent_api.sound', 'SELECT');
