CREATE TABLE "Line Item" (owner text);
CREATE POLICY own ON "Line Item" USING (owner = current_user);
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE TABLE plain (id int);
-- provoke
ALTER TABLE "Line Item" DISABLE ROW LEVEL SECURITY;
CREATE TABLE used AS SELECT 1 AS id;
CREATE POLICY reading ON used FOR SELECT USING (id > 0);
GRANT ALL ON used TO app;
CREATE TABLE forced AS SELECT 1 AS id;
CREATE POLICY none ON forced USING (false);
ALTER TABLE forced OWNER TO app, FORCE ROW LEVEL SECURITY;
-- expect error "Shop"."Line Item"
-- decide error "Shop".used
-- decide error "Shop".forced
-- probe
SET ROLE app;
INSERT INTO used VALUES (2);
TABLE used;
TABLE forced;
