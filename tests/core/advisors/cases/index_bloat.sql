CREATE TABLE "Line Item" AS SELECT generate_series(1, 70000) AS id;
CREATE UNIQUE INDEX "By Id" ON "Line Item" (id);
CREATE INDEX not_a_btree ON "Line Item" USING hash (id);
CREATE TABLE seats AS TABLE "Line Item";
ALTER TABLE seats ADD CONSTRAINT one_each EXCLUDE (id WITH =);
DELETE FROM "Line Item" WHERE id % 3 = 0;
SELECT pg_stat_force_next_flush();
VACUUM "Line Item", seats;
-- provoke
DELETE FROM "Line Item" WHERE id > 2000;
DELETE FROM seats WHERE id % 9 <> 0;
SELECT pg_stat_force_next_flush();
VACUUM "Line Item", seats;
-- expect info "Shop"."By Id"
-- decide info "Shop".one_each
-- probe
SELECT count(*), pg_temp.refusal('INSERT INTO "Line Item" VALUES (1)') FROM "Line Item";
