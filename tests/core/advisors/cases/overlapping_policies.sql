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
-- expect info "Shop"."Line Item"
-- expect info "Shop".mixed
-- by hand
DROP POLICY reading ON mixed;
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
GRANT ALL ON "Line Item" TO :"login";
SET ROLE :"login";
INSERT INTO "Line Item" VALUES (20), (3);
SELECT array_agg(id ORDER BY id) = '{1,2,3,3}' FROM "Line Item";
