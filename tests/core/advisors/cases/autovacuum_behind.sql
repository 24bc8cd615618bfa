-- These rows died a moment ago, so autovacuum has had no chance yet.
CREATE UNLOGGED TABLE purged AS SELECT generate_series(1, 110000) AS id;
CREATE UNLOGGED TABLE "Line Item" WITH (autovacuum_vacuum_scale_factor = 0.9) AS SELECT generate_series(1, 150000) AS id;
SELECT pg_stat_force_next_flush();
ANALYZE;
DELETE FROM purged;
DELETE FROM "Line Item" WHERE id <= 50000;
-- provoke
DELETE FROM "Line Item" WHERE id <= 110000;
-- expect info "Shop"."Line Item"
-- probe
SELECT count(*) FROM "Line Item";
