CREATE TABLE parent (a int PRIMARY KEY, b int, code text UNIQUE, UNIQUE (a, b));
CREATE TABLE leads (a int REFERENCES parent, b int);
CREATE INDEX ON leads (a DESC, b);
CREATE TABLE swapped (a int, b int, FOREIGN KEY (a, b) REFERENCES parent (a, b));
CREATE INDEX ON swapped (b, a);
CREATE TABLE unique_part (a int PRIMARY KEY, b int, FOREIGN KEY (a, b) REFERENCES parent (a, b));
CREATE TABLE not_null ("A" int REFERENCES parent);
CREATE INDEX ON not_null ("A") WHERE "A" IS NOT NULL;
CREATE TABLE each_part (a int REFERENCES parent) PARTITION BY LIST (a);
CREATE TABLE each_part_1 PARTITION OF each_part FOR VALUES IN (1);
CREATE INDEX ON each_part_1 (a);
-- provoke
CREATE TABLE "Line Item" (b int, "Order" int CONSTRAINT "Of" REFERENCES parent);
CREATE INDEX ON "Line Item" (b, "Order");
CREATE INDEX ON "Line Item" ("Order") WHERE b > 0;
CREATE INDEX ON "Line Item" (("Order" + 0));
CREATE INDEX ON "Line Item" ("Order") WHERE "Order" IS NULL;
CREATE INDEX ON "Line Item" ("Order") WHERE "Order" IS NOT NULL AND b IS NOT NULL;
CREATE INDEX ON "Line Item" USING brin ("Order");
CREATE TABLE included (a int, b int, CONSTRAINT k FOREIGN KEY (a, b) REFERENCES parent (a, b));
CREATE INDEX ON included (a) INCLUDE (b);
CREATE TABLE collated (code text CONSTRAINT k REFERENCES parent (code));
CREATE INDEX ON collated (code COLLATE "POSIX");
CREATE TABLE events (a int CONSTRAINT k REFERENCES parent) PARTITION BY LIST (a);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
CREATE TABLE failed (a int CONSTRAINT k REFERENCES parent);
INSERT INTO parent VALUES (1);
INSERT INTO failed VALUES (1), (1);
\set ON_ERROR_STOP off
CREATE UNIQUE INDEX CONCURRENTLY ON failed (a);
-- expect warning "Of" on "Shop"."Line Item"
-- expect warning k on "Shop".included
-- expect warning k on "Shop".collated
-- expect warning k on "Shop".events
-- expect warning k on "Shop".failed
-- probe
INSERT INTO "Line Item" VALUES (1, 1), (1, 1) RETURNING *;
SELECT pg_temp.refusal('DELETE FROM parent');
