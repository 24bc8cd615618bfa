-- What CREATE OR REPLACE cannot change.
CREATE OR REPLACE FUNCTION f(a int) RETURNS bigint LANGUAGE sql AS 'SELECT 1'
    -- fails | result type
CREATE OR REPLACE FUNCTION f(a int) RETURNS SETOF int LANGUAGE sql AS 'SELECT 1'
    -- fails | result type
CREATE OR REPLACE FUNCTION f(b int) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- fails | rename the parameter a
CREATE OR REPLACE FUNCTION f(a integer, OUT b int4) LANGUAGE sql AS 'SELECT 1'
    -- keeps
CREATE OR REPLACE FUNCTION f(a person.id%TYPE) RETURNS person.age%TYPE LANGUAGE sql AS 'SELECT 1'
    -- keeps
CREATE OR REPLACE PROCEDURE f(a int) LANGUAGE sql AS 'SELECT 1'
    -- fails | kind
CREATE OR REPLACE FUNCTION padded(a int, b int, OUT x int, OUT y int) LANGUAGE sql AS 'SELECT a, b'
    -- fails | remove a default
CREATE OR REPLACE FUNCTION padded(a int, b int DEFAULT 1, OUT x int, OUT z int) LANGUAGE sql AS 'SELECT a, b'
    -- fails | result type
CREATE OR REPLACE FUNCTION pets() RETURNS TABLE (a int, b text, c int) LANGUAGE sql AS 'SELECT *, 1 FROM pet'
    -- fails | result type
CREATE OR REPLACE FUNCTION people() RETURNS SETOF person LANGUAGE sql AS 'TABLE person'
    -- keeps
CREATE OR REPLACE FUNCTION people() RETURNS SETOF pet LANGUAGE sql AS 'TABLE pet'
    -- fails | result type
CREATE OR REPLACE VIEW my_notes AS SELECT id FROM note
    -- fails | drop the column body
CREATE OR REPLACE VIEW my_notes AS SELECT body, id FROM note
    -- fails | in the place of the column id
CREATE OR REPLACE VIEW page_ids AS SELECT id::bigint FROM page
    -- fails | from integer to bigint
CREATE OR REPLACE VIEW page_ids AS SELECT * FROM page
    -- keeps
CREATE OR REPLACE VIEW page_ids (id) AS SELECT note_id FROM page
    -- keeps
CREATE OR REPLACE VIEW page AS SELECT 1
    -- fails | not a view
CREATE VIEW x AS SELECT id, secret FROM page; CREATE OR REPLACE VIEW x AS SELECT id FROM page
    -- fails | drop the column secret
CREATE VIEW x AS SELECT * FROM page, note
    -- fails | named id

-- Names that lead to nothing, or to more than one thing.
COMMENT ON FUNCTION g IS 'x'
    -- fails | More than one function
COMMENT ON FUNCTION g(int) IS 'x'
    -- keeps
COMMENT ON FUNCTION nonesuch() IS 'x'
    -- fails
COMMENT ON INDEX nonesuch IS 'x'
    -- fails
COMMENT ON TYPE nonesuch IS 'x'
    -- fails
COMMENT ON CONSTRAINT nonesuch ON page IS 'x'
    -- fails
DROP FUNCTION IF EXISTS g
    -- fails | More than one function
ALTER FUNCTION g STABLE
    -- fails | More than one function
GRANT EXECUTE ON FUNCTION g TO {reader}
    -- fails | More than one function
DROP PROCEDURE f(int)
    -- fails | is a function
GRANT SELECT ON page TO nobody_at_all
    -- fails | no role
GRANT SELECT (nonesuch) ON page TO {reader}
    -- fails | no column
CREATE VIEW x AS SELECT nonesuch FROM page
    -- fails | no column nonesuch
CREATE VIEW x AS SELECT id FROM page JOIN note ON note.id = note_id
    -- fails | either of two
CREATE VIEW x AS SELECT id, page AS whole, page.ctid AS place FROM page JOIN note USING (id) ORDER BY place
    -- keeps
UPDATE page SET note_id = 1 WHERE nonesuch IS NULL
    -- fails | no column nonesuch
CREATE VIEW x AS SELECT lower(id) FROM page
    -- fails | no function lower(integer)
UPDATE page SET note_id = secret WHERE note_id IS NULL
    -- fails | is given text
ALTER TABLE page ADD CHECK (secret > 0)
    -- fails | no operator text > integer
CREATE POLICY x ON note USING (nonesuch = current_user)
    -- fails | no column nonesuch
CREATE FUNCTION x() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM nonesuch'
    -- fails | no relation
SET LOCAL check_function_bodies = false; CREATE FUNCTION x() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM nonesuch'
    -- keeps
CREATE FUNCTION x() RETURNS int LANGUAGE sql AS 'SELECT id, note_id FROM page'
    -- fails | gives 2 columns
CREATE FUNCTION x(id int) RETURNS int LANGUAGE sql AS 'SELECT id FROM page WHERE note_id = x.id'
    -- keeps
CREATE FUNCTION x(nonesuch) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- fails | no type
CREATE TRIGGER x AFTER INSERT ON page EXECUTE FUNCTION calls_f()
    -- fails | does not return trigger
INSERT INTO sent (id) VALUES (5)
    -- fails | leaves out code
INSERT INTO page VALUES (5) ON CONFLICT (note_id) DO NOTHING
    -- fails | ON CONFLICT
INSERT INTO diary VALUES (1, 'nonesuch')
    -- fails | no label
ALTER TABLE page ADD FOREIGN KEY (secret) REFERENCES note
    -- fails | cannot refer
ALTER TABLE page ADD x uuid DEFAULT 1
    -- fails | is given integer
CREATE TABLE x (a int, a int)
    -- fails | named a
CREATE TABLE mood ()
    -- fails | already exists
CREATE POLICY x ON page_ids USING (true)
    -- fails | not a table
ALTER DOMAIN short DROP CONSTRAINT nonesuch
    -- fails | no constraint
INSERT INTO page VALUES (1) ON CONFLICT DO UPDATE SET note_id = 1
    -- fails | ON CONFLICT
ALTER TABLE unsent RENAME TO x; CREATE TABLE unsent (id int); DROP TABLE x, unsent; CREATE TABLE x ()
    -- loses |  | TABLE unsent
CREATE UNIQUE INDEX ON sharded (n)
    -- fails | partition key

-- What must be immutable.
CREATE INDEX ON visit (date_trunc('day', seen))
    -- fails | AT TIME ZONE
ALTER TABLE visit ADD EXCLUDE USING gist (tstzrange(seen, seen + interval '1 hour') WITH &&)
    -- fails | immutable
CREATE INDEX ON visit (id) WHERE seen > now()
    -- fails | immutable
ALTER TABLE visit ADD x date GENERATED ALWAYS AS (seen::date) STORED
    -- fails | immutable
CREATE TABLE x (y text GENERATED ALWAYS AS (concat(z, 'a')) STORED, z text)
    -- fails | immutable
CREATE TABLE x (at timestamptz) PARTITION BY RANGE (date(at))
    -- fails | immutable

-- Checks that wait for the commit.
UPDATE child SET parent_id = 2; ALTER TABLE child ALTER parent_id SET NOT NULL
    -- fails | pending trigger events
UPDATE child SET parent_id = 2 WHERE id = 1; SET CONSTRAINTS ALL IMMEDIATE; ALTER TABLE child ALTER parent_id SET NOT NULL
    -- keeps
UPDATE child SET parent_id = 2 WHERE id = 1; SET CONSTRAINTS later IMMEDIATE; CREATE INDEX ON child (n)
    -- keeps
UPDATE child SET n = 2 WHERE id = 1; ALTER TABLE child ALTER n SET NOT NULL
    -- keeps
UPDATE child SET n = n + 1; UPDATE child SET n = n + 1; ALTER TABLE child ALTER n SET NOT NULL
    -- fails | pending trigger events
INSERT INTO child VALUES (2); CREATE INDEX ON child (n)
    -- fails | pending trigger events
INSERT INTO child VALUES (2); TRUNCATE child
    -- fails | pending trigger events
INSERT INTO child VALUES (2); DROP TABLE child
    -- fails | pending trigger events
INSERT INTO child VALUES (2); ALTER TABLE child RENAME n TO m; ALTER TABLE parent ADD x int
    -- keeps
DELETE FROM parent WHERE id = 3; ALTER TABLE parent ADD x int
    -- fails | pending trigger events
INSERT INTO prompt VALUES (1); ALTER TABLE prompt ADD x int
    -- keeps
SET CONSTRAINTS ALL DEFERRED; INSERT INTO prompt VALUES (1); ALTER TABLE prompt ADD x int
    -- fails | pending trigger events
ALTER TABLE page ADD x int REFERENCES parent DEFERRABLE INITIALLY DEFERRED; UPDATE page SET x = 1; ALTER TABLE page ALTER x SET NOT NULL
    -- fails | pending trigger events
ALTER TABLE page ADD x int REFERENCES parent DEFERRABLE INITIALLY DEFERRED; UPDATE page SET id = id; UPDATE page SET id = id; ALTER TABLE page ADD y int
    -- keeps

-- An enum's new labels.
ALTER TYPE mood ADD VALUE IF NOT EXISTS 'glad'; INSERT INTO diary VALUES (1, 'glad')
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; UPDATE diary SET mood = 'glad' WHERE mood IS NULL
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; ALTER TABLE diary ALTER mood SET DEFAULT 'glad'
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; CREATE INDEX ON diary (id) WHERE mood IN ('sad', 'glad')
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; CREATE TABLE x (m mood DEFAULT 'glad')
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; SELECT '{sad,glad}'::mood[]
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; CREATE FUNCTION x() RETURNS bigint LANGUAGE sql AS $$SELECT count(*) FROM diary WHERE mood = 'glad'$$
    -- fails | has been committed
ALTER TYPE mood ADD VALUE 'glad'; INSERT INTO diary (remark) VALUES ('glad')
    -- keeps
ALTER TYPE mood ADD VALUE IF NOT EXISTS 'sad'; INSERT INTO diary VALUES (1, 'sad')
    -- keeps
INSERT INTO diary VALUES (1, NULL), (2, DEFAULT)
    -- keeps
ALTER TYPE mood ADD VALUE 'sad'
    -- fails | already has
ALTER TYPE mood ADD VALUE 'glad' AFTER 'nonesuch'
    -- fails | no label
ALTER TYPE mood RENAME VALUE 'nonesuch' TO 'x'
    -- fails | no label
CREATE TYPE x AS ENUM ('a'); ALTER TYPE x ADD VALUE 'b'; SELECT 'b'::x
    -- before 17 fails | has been committed
CREATE TYPE x AS ENUM ('a'); ALTER TYPE x ADD VALUE 'b'; SELECT 'b'::x
    -- from 17 keeps

-- What has been dropped depends on nothing.
DROP TABLE diary; DROP TYPE mood
    -- loses |  | TABLE diary
DROP TABLE box; DROP TYPE size; DROP FUNCTION seed; DROP SEQUENCE ticket
    -- loses |  | TABLE box
ALTER TABLE box DROP size, DROP sizes; DROP TYPE size
    -- loses |  | SELECT size FROM box
ALTER TABLE box DROP size; DROP TYPE size
    -- fails | sizes
ALTER TABLE box ALTER n DROP DEFAULT; DROP FUNCTION seed
    -- keeps
CREATE TYPE x AS ENUM ('a'); CREATE TABLE y (x x DEFAULT 'a'::x); DROP TABLE y; DROP TYPE x
    -- keeps
ALTER DOMAIN short DROP CONSTRAINT is_short; DROP FUNCTION is_short
    -- keeps
DROP DOMAIN short; DROP FUNCTION is_short
    -- keeps
DROP TABLE word; DROP FUNCTION fold, twice, is_fit
    -- loses |  | TABLE word
ALTER TABLE visit ALTER number DROP IDENTITY
    -- fails | view public.rewinding
DROP VIEW rewinding, over_rewinding; ALTER TABLE visit ALTER number DROP IDENTITY; DROP SEQUENCE visit_number_seq
    -- fails | no relation
CREATE TYPE x AS ENUM ('a'); CREATE FUNCTION y() RETURNS x LANGUAGE plpgsql AS 'BEGIN END'; DROP TYPE x
    -- fails | function
CREATE SEQUENCE x; ALTER TABLE page ALTER note_id SET DEFAULT nextval('x'); DROP SEQUENCE x
    -- fails | default
