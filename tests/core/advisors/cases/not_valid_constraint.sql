CREATE TABLE "Line Item" (id int PRIMARY KEY, parent int);
ALTER TABLE "Line Item" ADD CONSTRAINT validated CHECK (id > 0) NOT VALID;
ALTER TABLE "Line Item" VALIDATE CONSTRAINT validated;
SELECT 'ALTER TABLE "Line Item" ADD CHECK (id > 5) NOT ENFORCED' WHERE :SERVER_VERSION_NUM >= 180000 \gexec
-- provoke
ALTER TABLE "Line Item" ADD CONSTRAINT "Has Parent" FOREIGN KEY (parent) REFERENCES "Line Item" NOT VALID;
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
ALTER TABLE events ADD CONSTRAINT positive CHECK (day > 0) NOT VALID;
CREATE DOMAIN "Price" AS int;
ALTER DOMAIN "Price" ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID;
-- expect warning "Has Parent" on "Shop"."Line Item"
-- expect warning positive on "Shop".events
-- expect warning positive on "Shop"."Price"
-- probe
INSERT INTO "Line Item" VALUES (1, 1) RETURNING *;
SELECT pg_temp.refusal('INSERT INTO "Line Item" VALUES (2, 3)');
