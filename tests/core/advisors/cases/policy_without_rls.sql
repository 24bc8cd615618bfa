CREATE TABLE "Line Item" (owner text);
CREATE POLICY own ON "Line Item" USING (owner = current_user);
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE TABLE plain (id int);
-- provoke
ALTER TABLE "Line Item" DISABLE ROW LEVEL SECURITY;
-- expect error "Shop"."Line Item"
