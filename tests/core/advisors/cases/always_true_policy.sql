CREATE TABLE narrowed (id int, shown bool, note text);
CREATE POLICY base ON narrowed USING (true);
CREATE POLICY positive ON narrowed AS RESTRICTIVE USING (id > 0);
CREATE TABLE "Line Item" (LIKE narrowed);
CREATE POLICY shown ON "Line Item" USING (shown = true OR note = 'true' OR 1 = 11);
CREATE POLICY inner_or ON "Line Item" USING ((true OR shown) AND id > 0);
-- provoke
CREATE POLICY "Open Door" ON "Line Item" USING (true);
CREATE POLICY sum ON "Line Item" FOR INSERT WITH CHECK (1 = 1);
CREATE POLICY either ON "Line Item" FOR DELETE USING (shown OR true);
CREATE POLICY readers ON "Line Item" FOR SELECT USING (true);
CREATE POLICY staff ON "Line Item" TO :"login" USING (true);
CREATE TABLE used AS SELECT 1 AS id;
ALTER TABLE used ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON used USING (true);
GRANT ALL ON used TO app;
-- expect warning "Open Door" on "Shop"."Line Item"
-- expect warning sum on "Shop"."Line Item"
-- expect warning either on "Shop"."Line Item"
-- expect info readers on "Shop"."Line Item"
-- expect info staff on "Shop"."Line Item"
-- decide warning anyone on "Shop".used
-- probe
SET ROLE app;
INSERT INTO used VALUES (2);
TABLE used;
