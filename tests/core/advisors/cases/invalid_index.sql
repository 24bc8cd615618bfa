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
CREATE TABLE guarded (id int, code int UNIQUE);
CREATE UNIQUE INDEX enforcing ON guarded (id);
CREATE UNIQUE INDEX guarded_code_key_ccnew ON guarded (code);
CREATE INDEX interrupted ON guarded (code, id);
UPDATE pg_index SET indisvalid = false WHERE indrelid = 'guarded'::regclass AND indexrelid <> 'guarded_code_key'::regclass;
-- expect warning "Shop"."Not Unique"
-- expect warning "Shop".divides
-- decide warning "Shop".plain
-- decide warning "Shop".unfinished
-- decide warning "Shop".enforcing
-- expect warning "Shop".guarded_code_key_ccnew
-- expect warning "Shop".interrupted
-- probe
INSERT INTO "Line Item" SELECT 5, string_agg(md5(n::text), '') FROM generate_series(1, 500) n RETURNING id;
SELECT pg_temp.refusal('INSERT INTO guarded VALUES (1), (1)');
SELECT pg_temp.refusal('INSERT INTO guarded VALUES (2, 1), (3, 1)');
-- by hand
CREATE INDEX finished ON events_1 (day);
ALTER INDEX unfinished ATTACH PARTITION finished;
-- afterwards
SELECT indisvalid FROM pg_index WHERE indexrelid = 'plain'::regclass;
