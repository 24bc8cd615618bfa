CREATE TABLE kept (a regclass, b regtype, c regrole, dropped regproc);
ALTER TABLE kept DROP dropped;
CREATE VIEW stores_nothing AS SELECT 'now'::regproc AS handler;
-- provoke
CREATE DOMAIN language AS regconfig;
CREATE TABLE "Line Item" ("Handler" regproc DEFAULT 'now', languages language[]);
INSERT INTO "Line Item" (languages) VALUES ('{english}');
-- decide warning "Shop"."Line Item"."Handler"
-- decide warning "Shop"."Line Item".languages
-- probe
SELECT to_tsvector(languages[1], 'cats'), "Handler" = 'pg_catalog.now'::regproc FROM "Line Item";
-- afterwards
SELECT "Handler" = 'now' AND languages = '{english}' FROM "Line Item";
