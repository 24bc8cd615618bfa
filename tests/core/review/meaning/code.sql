-- What was stored from a function's results.
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'
    -- breaks | word_a on public.word | SET enable_seqscan = off; SELECT n FROM word WHERE fold(a) = fold('Ab')
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'; REINDEX INDEX word_a
    -- keeps | mended_later | SET enable_seqscan = off; SELECT n FROM word WHERE fold(a) = fold('Ab')
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'; REINDEX TABLE word
    -- keeps | mended_later | SET enable_seqscan = off; SELECT n FROM word WHERE fold(a) = fold('Ab')
REINDEX INDEX word_a; CREATE OR REPLACE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'; REINDEX INDEX word_b
    -- breaks | word_a | SET enable_seqscan = off; SELECT n FROM word WHERE fold(a) = fold('Ab')
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'begin /* the same */ return LOWER(t); end'
    -- keeps | "verdict":"safe" | SET enable_seqscan = off; SELECT n FROM word WHERE fold(a) = fold('Ab')
CREATE OR REPLACE FUNCTION inner_key(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'
    -- breaks | word_b on public.word | SET enable_seqscan = off; SELECT n FROM word WHERE outer_key(b) = outer_key('Ab')
CREATE OR REPLACE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n * 3; END'
    -- breaks | public.word.doubled | SELECT doubled = twice(n) FROM word
CREATE OR REPLACE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n * 3; END'; UPDATE word SET n = n
    -- keeps | mended_later | SELECT doubled = twice(n) FROM word
DROP FUNCTION inner_key; CREATE FUNCTION inner_key(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN upper(t); END'
    -- breaks | word_b on public.word | SET enable_seqscan = off; SELECT n FROM word WHERE outer_key(b) = outer_key('Ab')
CREATE OR REPLACE FUNCTION shard(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1 - n % 2; END'
    -- breaks | wrong partitions | SELECT n FROM sharded WHERE shard(n) = shard(1)
CREATE OR REPLACE FUNCTION is_fit(n int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n > 5; END'
    -- changes | not checked again | UPDATE word SET a = a
CREATE OR REPLACE FUNCTION rate() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 2; END'
    -- changes | until it is refreshed | SELECT rate = rate() FROM rates
CREATE OR REPLACE FUNCTION rate() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 2; END'; REFRESH MATERIALIZED VIEW rates
    -- keeps |  | SELECT rate = rate() FROM rates

-- Calls that come to mean something else.
CREATE FUNCTION f(a int, b int DEFAULT 0) RETURNS int LANGUAGE sql AS 'SELECT a'
    -- breaks | public.calls_f() | SELECT calls_f()
CREATE FUNCTION f(a int, b int DEFAULT 0) RETURNS int LANGUAGE sql AS 'SELECT a'; DROP FUNCTION f(int)
    -- keeps |  | SELECT calls_f()
CREATE FUNCTION f(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT a'
    -- keeps | "verdict":"safe" | SELECT calls_f()
CREATE FUNCTION padded(a int) RETURNS int LANGUAGE sql AS 'SELECT a'
    -- breaks | not unique | SELECT padded(1)
CREATE FUNCTION f(a bigint) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- changes | bare strings | SELECT f('1')
DROP FUNCTION f; CREATE FUNCTION f(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT a'
    -- breaks | public.calls_f() | SELECT calls_f()
DROP FUNCTION f; CREATE FUNCTION f(a uuid) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- breaks | public.calls_f() | SELECT calls_f()
DROP FUNCTION f; CREATE FUNCTION f(a bigint) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- keeps |  | SELECT calls_f()
DROP FUNCTION h; CREATE FUNCTION h(b int) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- breaks | has no parameter a | SELECT calls_h()
DROP FUNCTION h; CREATE FUNCTION h(a int) RETURNS bigint LANGUAGE sql AS 'SELECT 1'
    -- breaks | as bigint, where its result has integer | SELECT calls_h()

-- Bodies that no longer fit a table.
ALTER TABLE person ALTER name TYPE text
    -- breaks | as text, where its result has varchar | SELECT names()
ALTER TABLE person ALTER name TYPE varchar(40)
    -- keeps |  | SELECT names(), people()
ALTER TABLE person ALTER name TYPE text; CREATE OR REPLACE FUNCTION names() RETURNS TABLE (n varchar) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT p.name::varchar FROM person p; END'
    -- keeps |  | SELECT names(), people()
ALTER TABLE person ALTER age TYPE text
    -- breaks | no operator text = integer | SELECT aged(30)
ALTER TABLE person ALTER id TYPE bigint
    -- unknown | public.by_id() uses public.person.id | SELECT by_id()
ALTER TABLE pet ADD legs int
    -- breaks | gives 3 columns | SELECT pets()
ALTER TABLE person ADD height int
    -- keeps |  | SELECT names(), (people()).id, aged(30), kinds(), enrol()
ALTER TABLE person ADD kind text
    -- breaks | either of two columns | SELECT kinds()
ALTER TABLE person ADD years int
    -- breaks | both a variable and a column | SELECT aged(30)
ALTER TABLE person ALTER age SET NOT NULL
    -- breaks | leaves out age | SELECT enrol()
ALTER TABLE person DROP CONSTRAINT person_email_key
    -- breaks | ON CONFLICT | SELECT enrol()
ALTER TABLE person DROP CONSTRAINT person_email_key; CREATE UNIQUE INDEX ON person (email)
    -- keeps |  | SELECT enrol()
ALTER TABLE person RENAME email TO mail
    -- breaks | public.mail_of(public.person) | SELECT mail_of(person) FROM person

-- A column is not another table's of the same name.
ALTER TABLE tally DROP id
    -- loses | "breaks":[] | INSERT INTO post VALUES (1, 1, 1); DELETE FROM tally RETURNING *
ALTER TABLE tally RENAME id TO key
    -- keeps | "breaks":[] | INSERT INTO post VALUES (1, 1, 1); DELETE FROM tally
ALTER TABLE tally RENAME flag TO mark
    -- keeps | "breaks":[] | INSERT INTO post VALUES (1, 1, 1); DELETE FROM tally
ALTER TABLE tally RENAME topic TO subject
    -- breaks | counted on public.post | INSERT INTO post VALUES (1, 1, 1)
ALTER TABLE tally RENAME n TO total
    -- breaks | counted on public.post | INSERT INTO post VALUES (1, 1, 1)
ALTER TABLE tally RENAME memo TO remark
    -- breaks | counted on public.post | INSERT INTO post VALUES (1, 1, 1)
ALTER TABLE tally RENAME post_id TO post
    -- breaks | untallied on public.tally | DELETE FROM tally
ALTER TABLE post RENAME id TO key
    -- breaks | counted on public.post | INSERT INTO post VALUES (1, 1, 1)
ALTER TABLE post RENAME flag TO mark
    -- breaks | counted on public.post | INSERT INTO post VALUES (1, 1, 1); SELECT n FROM tally

-- Code that runs unasked.
CREATE TRIGGER x AFTER INSERT ON pet FOR EACH ROW EXECUTE FUNCTION count_post()
    -- breaks | which the table does not have | INSERT INTO pet VALUES (1)
CREATE OR REPLACE FUNCTION count_post() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.seen := now(); RETURN NEW; END'
    -- breaks | counted on public.post | INSERT INTO post VALUES (2)
CREATE OR REPLACE FUNCTION count_post() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.seen := now(); RETURN NEW; END'; ALTER TABLE post ADD seen date
    -- keeps | mended_later | INSERT INTO post VALUES (2)
ALTER TABLE child DROP CONSTRAINT later
    -- keeps | never Without the trigger
DROP TRIGGER counted ON post
    -- changes | Without the trigger counted | INSERT INTO post VALUES (1, 1, 1); SELECT n FROM tally
CREATE FUNCTION x() RETURNS int LANGUAGE sql AS 'DELETE FROM person RETURNING id'; ALTER TABLE pet ALTER person_id SET DEFAULT x(); INSERT INTO pet (kind) VALUES ('cat')
    -- unknown | A default calls x() | SELECT count(*) FROM person
