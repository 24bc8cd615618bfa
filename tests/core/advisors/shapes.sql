-- Tables and indexes of many shapes, each of a few megabytes. Every table has the column `id`,
-- by which bloat.rs deletes most of its rows.
CREATE TABLE narrow AS SELECT id FROM generate_series(1, 90000) id;
CREATE UNIQUE INDEX narrow_unique ON narrow (id);

CREATE TABLE ordinary AS
SELECT id, md5(id::text)::uuid AS token, repeat('x', id % 60) || id AS name, id * 1.25 AS price,
       timestamptz '2020-01-01' + id * interval '1 min' AS created
FROM generate_series(1, 50000) id;
CREATE INDEX ordinary_text ON ordinary (name);
CREATE INDEX ordinary_pair ON ordinary (id, created);
CREATE INDEX ordinary_covering ON ordinary (price) INCLUDE (token);
CREATE INDEX ordinary_expression ON ordinary (upper(name));
CREATE INDEX ordinary_partial ON ordinary (name) WHERE id % 2 = 0;

-- Nearly half of each row is padding.
CREATE TABLE padded AS
SELECT id, true AS a, 1::int8 AS b, true AS c, 1::int8 AS d, true AS e, 1::int8 AS f, true AS g, 1::int8 AS h
FROM generate_series(1, 25000) id;

CREATE TABLE mostly_null AS
SELECT id, CASE WHEN id % 10 = 0 THEN repeat('x', 200) END AS note, CASE WHEN id % 4 = 0 THEN now() END AS seen,
       NULL::text AS a, NULL::int8 AS b, NULL::uuid AS c, NULL::jsonb AS d, NULL::int AS e, NULL::int AS f, NULL::int AS g
FROM generate_series(1, 40000) id;

CREATE TABLE wide AS SELECT id, repeat('x', 1200 + id % 600) AS body FROM generate_series(1, 2000) id;
CREATE TABLE compressed AS SELECT id, repeat(md5(id::text), 200) AS body FROM generate_series(1, 15000) id;

CREATE TABLE toasted (id int, body text);
ALTER TABLE toasted ALTER body SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT id, repeat('x', 15000 + id) FROM generate_series(1, 300) id;

CREATE TABLE roomy WITH (fillfactor = 40) AS SELECT id, md5(id::text) AS hash FROM generate_series(1, 25000) id;
CREATE INDEX roomy_index ON roomy (hash) WITH (fillfactor = 35);

-- Deduplication shrinks the first two indexes to a fraction, and cannot be used for the others.
CREATE TABLE repeats AS
SELECT id, 'status ' || id % 5 AS status, id / 4 AS parent, (id % 5)::numeric AS grade FROM generate_series(1, 220000) id;
CREATE INDEX repeats_few_keys ON repeats (status);
CREATE INDEX repeats_many_keys ON repeats (parent);
CREATE INDEX repeats_kept ON repeats (status) WITH (deduplicate_items = off);
CREATE INDEX repeats_numeric ON repeats (grade);

-- This index grows by inserts in no order, which leaves its pages two thirds full.
CREATE TABLE scattered (id int, token uuid PRIMARY KEY);
INSERT INTO scattered SELECT id, md5(id::text)::uuid FROM generate_series(1, 50000) id;

CREATE TABLE long_keys AS
SELECT id, (SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 12) n) AS key FROM generate_series(1, 5000) id;
CREATE INDEX long_keys_index ON long_keys (key);
