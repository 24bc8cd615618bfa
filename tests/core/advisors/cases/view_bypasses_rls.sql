CREATE ROLE table_owner;
CREATE TABLE notes AS SELECT 1 AS id;
CREATE TABLE forced (id int);
CREATE TABLE plain (id int);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY, OWNER TO table_owner;
ALTER TABLE forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, OWNER TO table_owner;
CREATE VIEW as_reader WITH (security_invoker = on) AS TABLE notes;
CREATE VIEW over_plain AS TABLE plain;
CREATE VIEW over_forced AS TABLE forced;
ALTER VIEW over_forced OWNER TO table_owner;
CREATE VIEW of_a_stranger AS TABLE notes;
ALTER VIEW of_a_stranger OWNER TO :"login";
CREATE SCHEMA agent_api CREATE VIEW scoped AS TABLE "Shop".notes;
-- provoke
CREATE VIEW "All Notes" AS TABLE notes;
ALTER VIEW "All Notes" OWNER TO table_owner;
GRANT SELECT ON notes, "All Notes" TO :"login";
CREATE VIEW of_a_superuser WITH (security_invoker = false) AS TABLE forced;
-- expect error "Shop"."All Notes"
-- expect warning "Shop".of_a_superuser
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
SET ROLE :"login";
SELECT count(*) = 0 FROM "All Notes";
