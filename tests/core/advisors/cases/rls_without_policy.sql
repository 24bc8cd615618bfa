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
-- expect info "Shop"."Line Item"
-- expect info "Shop".only_restrictive
