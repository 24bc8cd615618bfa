-- Rights.
CREATE TABLE note (id int PRIMARY KEY, owner text, body text, title varchar(20));
INSERT INTO note VALUES (1, '{reader}', 'mine', 'a'), (2, 'another', 'theirs', 'b');
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (owner = current_user);
CREATE POLICY not_blank ON note AS RESTRICTIVE USING (body <> '');
CREATE VIEW my_notes WITH (security_invoker = on) AS SELECT id, body FROM note;
CREATE TABLE page (id int PRIMARY KEY, note_id int, secret text);
INSERT INTO page VALUES (1, 1, 'x');
CREATE VIEW page_ids AS SELECT id FROM page;
CREATE VIEW small_pages AS SELECT id FROM page WHERE id < 10 WITH CHECK OPTION;
CREATE MATERIALIZED VIEW page_count AS SELECT count(*) AS n FROM page;
CREATE UNIQUE INDEX ON page_count (n);
COMMENT ON MATERIALIZED VIEW page_count IS 'How many';
CREATE FUNCTION peek() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT max(secret) FROM public.page';
CREATE FUNCTION pinned() RETURNS text LANGUAGE sql SET search_path = pg_catalog AS $$SELECT current_setting('search_path')$$;
CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'SELECT 1';
REVOKE ALL ON FUNCTION wipe FROM PUBLIC;
CREATE SCHEMA app;
GRANT USAGE ON SCHEMA app TO {reader};
GRANT SELECT ON note, my_notes, page_count TO {reader};
GRANT SELECT (id, note_id) ON page TO {reader};

-- Stored results.
CREATE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(t); END';
CREATE FUNCTION inner_key(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(t); END';
CREATE FUNCTION outer_key(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN public.inner_key(t); END';
CREATE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n * 2; END';
CREATE FUNCTION is_fit(n int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n > 0; END';
CREATE FUNCTION shard(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n % 2; END';
CREATE FUNCTION rate() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 1; END';
CREATE TABLE word (n int CHECK (is_fit(n)), a text, b text, doubled int GENERATED ALWAYS AS (twice(n)) STORED);
CREATE INDEX word_a ON word (fold(a));
CREATE INDEX word_b ON word (outer_key(b));
INSERT INTO word VALUES (1, 'Ab', 'Ab');
CREATE TABLE sharded (n int) PARTITION BY LIST (shard(n));
CREATE TABLE sharded_0 PARTITION OF sharded FOR VALUES IN (0);
CREATE TABLE sharded_1 PARTITION OF sharded FOR VALUES IN (1);
INSERT INTO sharded VALUES (1);
CREATE MATERIALIZED VIEW rates AS SELECT rate();

-- Callers.
CREATE TABLE person (id int PRIMARY KEY, name varchar(20), email text UNIQUE, age int);
INSERT INTO person VALUES (1, 'Ann', 'a', 30);
CREATE TABLE pet (person_id int, kind text);
CREATE FUNCTION f(a int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN a; END';
CREATE FUNCTION calls_f() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN f(1); END';
CREATE FUNCTION h(a int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN a; END';
CREATE FUNCTION calls_h() RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT h(a => 1); END';
CREATE FUNCTION g(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION g(text) RETURNS int LANGUAGE sql AS 'SELECT 2';
CREATE FUNCTION padded(a int, b int DEFAULT 0, OUT x int, OUT y int) LANGUAGE sql AS 'SELECT a, b';
CREATE FUNCTION names() RETURNS TABLE (n varchar) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT p.name FROM person p; END';
CREATE FUNCTION people() RETURNS SETOF person LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM person; END';
CREATE FUNCTION pets() RETURNS TABLE (a int, b text) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM pet; END';
CREATE FUNCTION kinds() RETURNS bigint LANGUAGE sql AS 'SELECT count(kind) FROM pet JOIN person ON person.id = person_id';
CREATE FUNCTION aged(years int) RETURNS bigint LANGUAGE plpgsql AS
    'DECLARE total bigint; BEGIN SELECT count(*) INTO total FROM person WHERE age = years; RETURN total; END';
CREATE FUNCTION by_id() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT f(id) FROM person); END';
CREATE FUNCTION enrol() RETURNS void LANGUAGE plpgsql AS
    $$BEGIN INSERT INTO person (id, email) VALUES (2, 'b') ON CONFLICT (email) DO NOTHING; END$$;
CREATE FUNCTION mail_of(p person) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN p.email; END';
CREATE TABLE post (id int, topic int, flag int);
CREATE TABLE tally (id int, topic int, post_id int, n int, flag int, memo text);
INSERT INTO post VALUES (1, 1, 1);
INSERT INTO tally VALUES (1, 1, 1, 0);
CREATE FUNCTION count_post() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE kept tally; other record;
BEGIN
    UPDATE tally SET n = n + 1, post_id = new.id WHERE topic IN (SELECT p.topic FROM post p WHERE id = NEW.id AND flag = 1);
    SELECT * INTO other FROM post LIMIT 1;
    SELECT * INTO kept FROM tally;
    IF other.id > 0 AND kept.memo IS NULL THEN RETURN NEW; END IF;
    RETURN NEW;
END$$;
CREATE TRIGGER counted AFTER INSERT ON post FOR EACH ROW EXECUTE FUNCTION count_post();
CREATE FUNCTION untally() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE post SET topic = NULL WHERE id = OLD.post_id; RETURN OLD; END';
CREATE TRIGGER untallied AFTER DELETE ON tally FOR EACH ROW EXECUTE FUNCTION untally();

-- Replication.
CREATE TABLE sent (id int PRIMARY KEY, code int NOT NULL, n int);
CREATE UNIQUE INDEX sent_code ON sent (code);
CREATE TABLE keyless (id int, sent_id int);
CREATE TABLE logged (id int);
CREATE TABLE unsent (id int);
CREATE TABLE spread (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE spread_1 PARTITION OF spread FOR VALUES FROM (0) TO (10);
INSERT INTO sent VALUES (1, 1, 1);
CREATE PUBLICATION feed FOR TABLE sent, keyless, spread;
CREATE PUBLICATION inserts FOR TABLE logged WITH (publish = 'insert');

-- Types, deferred checks, values and sequences.
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TABLE diary (id int, mood mood DEFAULT 'fine', remark text);
CREATE TYPE size AS ENUM ('s');
CREATE FUNCTION seed() RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE SEQUENCE ticket;
CREATE TABLE box (size size, sizes size[], n int DEFAULT seed(), m int DEFAULT nextval('ticket'));
CREATE FUNCTION is_short(text) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE DOMAIN short AS text CONSTRAINT is_short CHECK (is_short(VALUE));
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int, parent_id int CONSTRAINT later REFERENCES parent DEFERRABLE INITIALLY DEFERRED, n int);
CREATE TABLE prompt (parent_id int REFERENCES parent DEFERRABLE);
INSERT INTO parent VALUES (1), (2), (3);
INSERT INTO child VALUES (1, 1, 1);
INSERT INTO prompt VALUES (1);
CREATE TABLE visit (
    id serial PRIMARY KEY, number int GENERATED BY DEFAULT AS IDENTITY, at timestamp, seen timestamptz, day date, doc json, remark text
);
INSERT INTO visit (at, seen, day, doc, remark) VALUES ('2024-01-01 00:00', '2024-01-01 20:00Z', '2024-01-01', '{"b": 1, "a": 2}', 'kept');
CREATE VIEW rewinding AS SELECT setval('visit_number_seq', 500);
CREATE VIEW over_rewinding AS TABLE rewinding;
CREATE TABLE guest (visit_id int REFERENCES visit);
