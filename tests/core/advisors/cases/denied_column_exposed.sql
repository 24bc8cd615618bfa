CREATE TABLE people (id int, "E mail" text, name text) PARTITION BY LIST (id);
CREATE TABLE people_rest PARTITION OF people DEFAULT;
INSERT INTO people VALUES (1, 'ann@example.com', 'Ann');
CREATE ROLE staff ROLE app;
GRANT SELECT (id, name) ON people TO staff;
CREATE VIEW names AS SELECT id, upper(name) AS name FROM people;
CREATE VIEW reachable AS SELECT id FROM people WHERE "E mail" IS NOT NULL;
CREATE VIEW counted AS SELECT count(*) FROM people;
CREATE VIEW as_reader WITH (security_invoker) AS TABLE people;
CREATE VIEW over_reader AS TABLE as_reader;
CREATE VIEW unshared AS TABLE people;
CREATE VIEW over_unshared AS SELECT id, name FROM unshared;
CREATE VIEW in_part AS TABLE people;
GRANT SELECT ON names, reachable, counted, as_reader, over_reader, over_unshared TO app;
GRANT SELECT (id) ON in_part TO app;
CREATE FUNCTION as_caller() RETURNS SETOF people LANGUAGE sql AS 'TABLE people';
CREATE FUNCTION how_many() RETURNS int8 LANGUAGE sql SECURITY DEFINER AS 'SELECT count(*) FROM people';
-- provoke
CREATE VIEW sheet AS SELECT * FROM people;
CREATE VIEW "Renamed" (who, "at (home)") AS SELECT name, "E mail" FROM (TABLE unshared) u;
CREATE VIEW lowered AS SELECT id, lower("E mail") AS address FROM people;
CREATE VIEW whole AS SELECT id, to_json(p) FROM people p;
CREATE MATERIALIZED VIEW copy AS TABLE as_reader;
GRANT SELECT ON sheet TO PUBLIC;
GRANT SELECT ON "Renamed", lowered, whole, copy, people_rest TO app;
GRANT SELECT ("E mail") ON in_part TO staff;
CREATE FUNCTION everyone() RETURNS SETOF people LANGUAGE sql SECURITY DEFINER AS 'TABLE "Shop".people';
-- decide error "Shop".sheet
-- decide error "Shop"."Renamed"
-- decide warning "Shop".lowered
-- decide warning "Shop".whole
-- decide error "Shop".copy
-- decide error "Shop".people_rest
-- decide warning "Shop".everyone()
-- decide error "Shop".in_part
-- probe
SET ROLE app;
TABLE sheet;
TABLE "Renamed";
SELECT everyone();
-- afterwards
SET ROLE app;
SELECT name = 'Ann' FROM sheet;
SELECT pg_temp.refusal(query) ~ 'permission denied' FROM unnest(ARRAY[
  'TABLE sheet', 'TABLE "Renamed"', 'TABLE lowered', 'TABLE whole', 'TABLE copy', 'TABLE people_rest', 'TABLE in_part',
  'SELECT everyone()', 'TABLE as_reader', 'TABLE over_reader']) query;
