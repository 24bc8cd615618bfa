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
CREATE VIEW over_invoker AS TABLE as_reader;
GRANT SELECT ON over_invoker, as_reader, over_forced, of_a_stranger TO app;
CREATE TABLE events (who text) PARTITION BY LIST (who);
CREATE TABLE events_1 PARTITION OF events DEFAULT;
INSERT INTO events VALUES ('app'), ('other');
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
-- provoke
CREATE VIEW "All Notes" AS TABLE notes;
ALTER VIEW "All Notes" OWNER TO table_owner;
GRANT SELECT ON notes, "All Notes" TO :"login";
CREATE VIEW of_a_superuser WITH (security_invoker = false) AS TABLE forced;
CREATE VIEW inner_view AS TABLE events;
CREATE VIEW outer_view AS TABLE inner_view;
CREATE VIEW mine AS SELECT * FROM events WHERE who = current_user;
CREATE VIEW by_setting AS SELECT * FROM inner_view WHERE who = (SELECT current_setting('app.who'));
CREATE VIEW only_listed AS SELECT current_user AS me, who FROM events WHERE who <> '';
CREATE VIEW mine_unshared AS TABLE mine;
CREATE VIEW over_part AS TABLE events_1;
CREATE MATERIALIZED VIEW copy AS TABLE mine;
CREATE VIEW over_copy AS TABLE copy;
CREATE ROLE staff;
CREATE POLICY everything ON events TO staff USING (true);
CREATE VIEW as_staff AS TABLE events;
ALTER VIEW as_staff OWNER TO staff;
ALTER VIEW over_part OWNER TO staff;
GRANT SELECT ON events, events_1 TO staff;
GRANT SELECT ON outer_view, mine, by_setting, only_listed, over_part, over_copy, as_staff TO app;
CREATE FUNCTION all_events() RETURNS SETOF text LANGUAGE sql SECURITY DEFINER AS 'TABLE events';
CREATE VIEW through_function WITH (security_invoker) AS SELECT * FROM all_events();
GRANT SELECT ON through_function TO app;
CREATE ROLE trusted BYPASSRLS;
CREATE VIEW for_trusted AS TABLE events;
GRANT SELECT ON for_trusted TO trusted;
-- decide error "Shop"."All Notes"
-- expect warning "Shop".of_a_superuser
-- decide error "Shop".outer_view
-- decide error "Shop".only_listed
-- decide error "Shop".over_part
-- decide error "Shop".over_copy
-- decide error "Shop".as_staff
-- decide warning "Shop".inner_view
-- decide warning "Shop".mine
-- decide warning "Shop".by_setting
-- decide warning "Shop".for_trusted
-- expect info "Shop".mine_unshared
-- decide warning "Shop".through_function
-- probe
SET ROLE app;
TABLE outer_view;
TABLE mine;
TABLE over_part;
TABLE over_copy;
-- by hand
ALTER FUNCTION all_events SECURITY INVOKER;
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
SET ROLE :"login";
SELECT count(*) = 0 FROM "All Notes";
