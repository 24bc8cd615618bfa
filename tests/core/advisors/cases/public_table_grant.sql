CREATE TABLE "Line Item" (id int, secret text);
GRANT SELECT ON "Line Item" TO :"login";
CREATE EXTENSION pg_stat_statements; -- Grants its own views to PUBLIC.
-- provoke
GRANT SELECT, DELETE ON "Line Item" TO PUBLIC;
CREATE TABLE by_column (id int);
GRANT UPDATE (id) ON by_column TO PUBLIC;
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
GRANT SELECT ON events, events_1, events_2 TO PUBLIC;
CREATE TABLE passed_on (id int);
CREATE ROLE "Middle Man";
GRANT USAGE ON SCHEMA "Shop" TO "Middle Man";
GRANT SELECT ON passed_on TO "Middle Man" WITH GRANT OPTION;
SET ROLE "Middle Man";
GRANT SELECT ON passed_on TO PUBLIC;
RESET ROLE;
GRANT SELECT ON "Line Item", events, events_1, events_2 TO app, "Middle Man";
CREATE SCHEMA hidden CREATE TABLE beneath (id int) CREATE TABLE unreachable (id int);
GRANT SELECT ON ALL TABLES IN SCHEMA hidden TO PUBLIC;
CREATE VIEW over_hidden AS TABLE hidden.beneath;
ALTER VIEW over_hidden OWNER TO app;
-- expect warning "Shop"."Line Item"
-- decide warning "Shop".by_column
-- expect warning "Shop".events
-- decide warning "Shop".passed_on
-- decide warning "Shop"."Line Item"
-- decide warning hidden.beneath
-- expect warning hidden.unreachable
-- probe
SET ROLE app;
TABLE "Line Item";
DELETE FROM "Line Item";
UPDATE by_column SET id = 1;
TABLE passed_on;
SELECT count(*) FROM events;
TABLE over_hidden;
