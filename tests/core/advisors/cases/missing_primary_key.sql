CREATE TABLE keyed (id int PRIMARY KEY);
CREATE MATERIALIZED VIEW summary AS TABLE keyed;
CREATE TABLE each_part (id int) PARTITION BY LIST (id);
CREATE TABLE each_part_1 PARTITION OF each_part (PRIMARY KEY (id)) FOR VALUES IN (1);
CREATE EXTENSION citext;
CREATE TABLE of_extension (id int);
ALTER EXTENSION citext ADD TABLE of_extension;
-- provoke
CREATE TABLE "Line Item" AS SELECT 1 AS id FROM generate_series(1, 2);
CREATE TABLE by_index ("Code" text NOT NULL);
CREATE UNIQUE INDEX ON by_index ("Code");
CREATE TABLE descending (code text NOT NULL);
CREATE UNIQUE INDEX ON descending (code DESC);
CREATE TABLE by_constraint (code text NOT NULL UNIQUE);
CREATE TABLE nullable AS SELECT NULL::text AS code;
CREATE UNIQUE INDEX ON nullable (code);
CREATE TABLE events ("Day" int NOT NULL, kind int NOT NULL) PARTITION BY LIST ("Day");
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1) PARTITION BY LIST (kind);
CREATE TABLE events_1_1 PARTITION OF events_1 FOR VALUES IN (1);
INSERT INTO events VALUES (1, 1), (1, 1);
CREATE TABLE by_expression (id int) PARTITION BY LIST ((id % 2));
CREATE TABLE by_expression_0 PARTITION OF by_expression FOR VALUES IN (0);
CREATE TABLE swapped (place int NOT NULL UNIQUE DEFERRABLE);
INSERT INTO swapped VALUES (1), (2);
CREATE TABLE by_case (code citext NOT NULL);
CREATE UNIQUE INDEX ON by_case (code text_ops);
CREATE TABLE by_varchar (code varchar NOT NULL);
CREATE UNIQUE INDEX ON by_varchar (code) NULLS NOT DISTINCT;
-- decide warning "Shop"."Line Item"
-- expect warning "Shop".by_index
-- expect warning "Shop".descending
-- expect warning "Shop".by_constraint
-- decide warning "Shop".nullable
-- decide warning "Shop".events
-- decide warning "Shop".by_expression
-- decide warning "Shop".swapped
-- decide warning "Shop".by_case
-- expect warning "Shop".by_varchar
-- probe
INSERT INTO "Line Item" SELECT * FROM "Line Item" RETURNING *;
TABLE events;
INSERT INTO by_constraint VALUES ('a'), ('a') ON CONFLICT ON CONSTRAINT by_constraint_code_key DO NOTHING;
SELECT pg_temp.refusal($$INSERT INTO by_index VALUES ('a'), ('a')$$);
UPDATE swapped SET place = 3 - place RETURNING *;
INSERT INTO by_case VALUES ('a'), ('A');
-- by hand
ALTER TABLE by_expression_0 ADD PRIMARY KEY (id);
-- afterwards
SELECT count(*) = 1 FROM pg_index WHERE indrelid = 'by_index'::regclass;
