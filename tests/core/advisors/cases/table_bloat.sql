CREATE TABLE few_dead WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 10001) AS id;
DELETE FROM few_dead WHERE id > 1;
CREATE TABLE mostly_live WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 62000) AS id;
DELETE FROM mostly_live WHERE id <= 10001;
-- provoke
CREATE TABLE "Line Item" WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 15000) AS id;
DELETE FROM "Line Item" WHERE id <= 10001;
DELETE FROM few_dead;
-- expect warning "Shop"."Line Item"
-- expect warning "Shop".few_dead
-- probe
SELECT count(*), sum(id) FROM "Line Item";
