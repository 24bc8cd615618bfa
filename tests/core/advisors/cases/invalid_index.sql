CREATE TABLE "Line Item" AS SELECT 0 AS id, string_agg(md5(n::text), '') AS long FROM generate_series(1, 500) n;
INSERT INTO "Line Item" VALUES (0);
CREATE INDEX CONCURRENTLY ON "Line Item" (id);
-- provoke
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE INDEX unfinished ON ONLY events (day);
\set ON_ERROR_STOP off
CREATE UNIQUE INDEX CONCURRENTLY "Not Unique" ON "Line Item" (id);
CREATE INDEX CONCURRENTLY divides ON "Line Item" ((1 / id));
CREATE INDEX CONCURRENTLY plain ON "Line Item" (long);
DELETE FROM "Line Item" WHERE long IS NOT NULL;
-- expect warning "Shop"."Not Unique"
-- expect warning "Shop".divides
-- expect warning "Shop".plain
-- expect warning "Shop".unfinished
-- by hand
CREATE INDEX finished ON events_1 (day);
ALTER INDEX unfinished ATTACH PARTITION finished;
-- afterwards
SELECT indisvalid FROM pg_index WHERE indexrelid = 'plain'::regclass;
