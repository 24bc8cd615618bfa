CREATE TABLE apart (id int);
CREATE POLICY reading ON apart FOR SELECT TO :"login" USING (id > 0);
CREATE POLICY deleting ON apart FOR DELETE TO :"login" USING (id > 0);
CREATE POLICY other_role ON apart FOR SELECT TO pg_monitor USING (id > 0);
CREATE POLICY narrow ON apart AS RESTRICTIVE USING (id < 9);
-- provoke
CREATE TABLE "Line Item" AS SELECT generate_series(1, 9) AS id;
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE POLICY "One" ON "Line Item" USING (id = 1);
CREATE POLICY two ON "Line Item" USING (id = 2) WITH CHECK (id = 20);
CREATE POLICY three ON "Line Item" USING (id = 3);
CREATE TABLE mixed (id int);
CREATE POLICY everything ON mixed USING (id = 1);
CREATE POLICY reading ON mixed FOR SELECT TO :"login" USING (id = 2);
CREATE TABLE member AS SELECT 1 AS team;
CREATE POLICY reading ON member USING (team = 1);
CREATE POLICY joining ON member WITH CHECK (team IN (SELECT team FROM member));
CREATE TABLE ordered AS SELECT 0 AS id;
CREATE POLICY a_divides ON ordered USING (1 / id = 1);
CREATE POLICY b_is_zero ON ordered USING (id = 0);
CREATE TABLE rewritten (id int);
CREATE POLICY own ON rewritten USING (id = current_setting('app.id')::int);
CREATE POLICY shared ON rewritten USING (id = 0);
ALTER TABLE member ENABLE ROW LEVEL SECURITY;
ALTER TABLE ordered ENABLE ROW LEVEL SECURITY;
GRANT ALL ON ALL TABLES IN SCHEMA "Shop" TO app;
-- expect info "Shop"."Line Item"
-- decide info "Shop".mixed
-- decide info "Shop".member
-- expect info "Shop".ordered
-- decide info "Shop".rewritten
-- probe
SET ROLE app;
INSERT INTO "Line Item" VALUES (20), (3);
TABLE "Line Item";
SELECT pg_temp.refusal('INSERT INTO "Line Item" VALUES (2)');
INSERT INTO member VALUES (1);
TABLE member;
TABLE ordered;
-- by hand
DROP POLICY reading ON mixed;
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
GRANT ALL ON "Line Item" TO :"login";
SET ROLE :"login";
INSERT INTO "Line Item" VALUES (20), (3);
SELECT array_agg(id ORDER BY id) = '{1,2,3,3}' FROM "Line Item";
