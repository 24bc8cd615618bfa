CREATE TABLE tiny WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 900) AS id;
CREATE TABLE "Line Item" WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 10000) AS id;
SELECT pg_stat_force_next_flush();
ANALYZE "Line Item";
UPDATE "Line Item" SET id = 0 WHERE id <= 2000;
-- In one message, so that the counters arrive after the analysis.
BEGIN \; CREATE TABLE just_loaded AS SELECT generate_series(1, 5000) AS id \; COMMIT \; ANALYZE just_loaded;
-- provoke
UPDATE just_loaded SET id = 0;
UPDATE "Line Item" SET id = 0 WHERE id > 8000;
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0) WITH (autovacuum_enabled = off);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1) WITH (autovacuum_enabled = off);
INSERT INTO events SELECT n % 2 FROM generate_series(1, 4000) n;
CREATE TABLE upgraded WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 2000) AS id;
SELECT pg_stat_force_next_flush();
SELECT pg_stat_reset_single_table_counters('upgraded'::regclass);
SELECT count(*) FROM upgraded;
-- expect warning "Shop"."Line Item"
-- expect warning "Shop".events_0
-- expect warning "Shop".upgraded
-- expect warning "Shop".just_loaded
-- probe
SELECT count(*), sum(id) FROM "Line Item";
