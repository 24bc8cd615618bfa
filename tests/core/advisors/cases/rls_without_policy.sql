CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
ALTER TABLE events_1 ENABLE ROW LEVEL SECURITY;
CREATE POLICY recent ON events USING (day > 0);
-- provoke
CREATE TABLE "Line Item" (id int);
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE TABLE only_restrictive (id int);
ALTER TABLE only_restrictive ENABLE ROW LEVEL SECURITY;
CREATE POLICY positive ON only_restrictive AS RESTRICTIVE USING (id > 0);
CREATE POLICY no_access ON only_restrictive AS RESTRICTIVE USING (false);
CREATE TABLE circular (id int);
ALTER TABLE circular ENABLE ROW LEVEL SECURITY;
CREATE POLICY known ON circular AS RESTRICTIVE USING (id IN (TABLE circular));
GRANT SELECT ON ALL TABLES IN SCHEMA "Shop" TO app;
-- expect info "Shop"."Line Item"
-- expect info "Shop".only_restrictive
-- decide info "Shop".circular
-- probe
SET ROLE app;
SELECT count(*) FROM "Line Item";
SELECT count(*) FROM circular;
