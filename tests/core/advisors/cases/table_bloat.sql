CREATE TABLE few_dead WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 10001) AS id;
DELETE FROM few_dead WHERE id > 1;
CREATE TABLE mostly_live WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 62000) AS id;
DELETE FROM mostly_live WHERE id <= 10001;
CREATE TABLE events (id int) PARTITION BY RANGE (id);
CREATE TABLE "Old Events" PARTITION OF events FOR VALUES FROM (1) TO (50000);
CREATE TABLE new_events PARTITION OF events DEFAULT;
INSERT INTO events SELECT generate_series(1, 100000);
DELETE FROM events WHERE id % 4 = 0;
SELECT pg_stat_force_next_flush();
VACUUM events;
-- provoke
CREATE TABLE "Line Item" WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 15000) AS id;
DELETE FROM "Line Item" WHERE id <= 10001;
DELETE FROM few_dead;
DELETE FROM events WHERE id % CASE WHEN id < 50000 THEN 19 ELSE 9 END <> 0;
SELECT pg_stat_force_next_flush();
VACUUM events;
-- expect warning "Shop"."Line Item"
-- expect warning "Shop".few_dead
-- decide info "Shop"."Old Events"
-- probe
SELECT count(*), sum(id) FROM "Line Item";
SELECT count(*), sum(id) FROM events;
