-- The counters are made to look three weeks old.
ALTER FUNCTION pg_catalog.pg_stat_get_db_stat_reset_time RENAME TO true_reset_time;
CREATE FUNCTION pg_catalog.pg_stat_get_db_stat_reset_time(oid) RETURNS timestamptz RETURN now() - interval '21 days';
CREATE TABLE small AS SELECT generate_series(1, 10000) AS id;
CREATE INDEX ON small (id);
CREATE TABLE "Line Item" AS SELECT n AS id, n AS used, n AS unused, NULL::int AS parent FROM generate_series(1, 10001) n;
ALTER TABLE "Line Item" ADD UNIQUE (id), ADD FOREIGN KEY (parent) REFERENCES "Line Item" (id);
CREATE INDEX ON "Line Item" (parent);
CREATE INDEX ON "Line Item" (used);
CREATE TABLE events (day int, used int, unused int) PARTITION BY LIST (day);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
INSERT INTO events SELECT n % 2, n, n FROM generate_series(1, 12000) n;
CREATE INDEX ON events (used);
ANALYZE small, "Line Item", events;
SELECT FROM "Line Item" WHERE used = 1;
SELECT FROM events_0 WHERE used = 2;
-- provoke
CREATE INDEX "Never Read" ON "Line Item" (unused);
CREATE INDEX events_unused ON events (unused);
CREATE INDEX wider ON "Line Item" (used, unused) WHERE unused > 0;
CREATE INDEX ordering ON "Line Item" (unused, id);
ALTER TABLE "Line Item" CLUSTER ON ordering;
-- expect info "Shop"."Never Read"
-- expect info "Shop".events_unused
-- decide info "Shop".wider
-- decide info "Shop".ordering
-- probe
SELECT id FROM "Line Item" WHERE used = 1;
SELECT indexrelid::regclass FROM pg_index WHERE indisclustered;
