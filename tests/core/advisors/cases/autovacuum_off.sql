CREATE TABLE tuned (id int) WITH (autovacuum_enabled = yes, autovacuum_vacuum_scale_factor = 0);
-- provoke
CREATE TABLE "Line Item" (id int) WITH (autovacuum_enabled = 0);
CREATE TABLE toasted (note text) WITH (toast.autovacuum_enabled = false);
ALTER SYSTEM SET autovacuum = off;
SELECT pg_reload_conf();
-- expect error autovacuum
-- expect warning "Shop"."Line Item"
-- expect warning "Shop".toasted
-- probe
INSERT INTO "Line Item" VALUES (1) RETURNING *;
