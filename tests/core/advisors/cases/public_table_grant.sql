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
-- expect warning "Shop"."Line Item"
-- expect warning "Shop"."Line Item"
-- expect warning "Shop".by_column
-- expect warning "Shop".events
-- expect warning "Shop".passed_on
