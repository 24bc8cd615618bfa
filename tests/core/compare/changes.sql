-- Each line changes one thing. Its comment lists the differences that follow, as "kind name" or
-- "kind name/aspect", with "=" for none. A number is the oldest version for it. The lines of one
-- paragraph list different things, so that one comparison can check them all.
CREATE SCHEMA "Shop"; -- schema "Shop"
CREATE TABLE t (id int PRIMARY KEY, a text, b numeric(8, 2), s varchar(9), u text); -- table public.t
CREATE TABLE e (at date, n int NOT NULL CHECK (n > 0), UNIQUE (at)) PARTITION BY RANGE (at); -- table public.e
CREATE TABLE e1 PARTITION OF e FOR VALUES FROM ('2031-01-01') TO ('2032-01-01'); -- table public.e1
CREATE TABLE base (x int); CREATE TABLE kid (y int) INHERITS (base); -- table public.base | table public.kid
CREATE TABLE n (id int GENERATED ALWAYS AS IDENTITY, k serial); -- table public.n | sequence public.n_id_seq | sequence public.n_k_seq
CREATE VIEW v AS SELECT id, u FROM t WHERE s IN ('a', 'b') ORDER BY id; -- view public.v
CREATE MATERIALIZED VIEW m AS SELECT count(t.id) FROM t JOIN v USING (u) WITH NO DATA; -- materialized view public.m
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'; -- function public.touch()
CREATE PROCEDURE work(a int, INOUT b int) LANGUAGE sql AS 'SELECT 1'; -- procedure public.work(integer, integer)
CREATE FUNCTION one() RETURNS int BEGIN ATOMIC SELECT id FROM t; END; -- 14 function public.one()
CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int); -- aggregate public.total(integer)
CREATE TYPE mood AS ENUM ('a', 'c'); -- type public.mood
CREATE TYPE duo AS (a int, b text); -- type public.duo
CREATE TYPE span AS RANGE (SUBTYPE = float8); -- type public.span
CREATE TYPE shell; -- type public.shell
CREATE DOMAIN d AS int NOT NULL DEFAULT 1; -- domain public.d
CREATE OPERATOR === (FUNCTION = int4eq, LEFTARG = int, RIGHTARG = int); -- operator public.===(integer,integer)
CREATE OPERATOR CLASS oc FOR TYPE int USING hash AS OPERATOR 1 ===; -- operator class public.oc USING hash | operator family public.oc USING hash
CREATE CAST (mood AS int) WITH INOUT; -- cast (public.mood AS integer)
CREATE COLLATION co (LOCALE = 'C'); -- collation public.co
CREATE CONVERSION cv FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8; -- conversion public.cv
CREATE ACCESS METHOD am TYPE TABLE HANDLER heap_tableam_handler; -- access method am
CREATE FUNCTION run() RETURNS language_handler LANGUAGE c AS '$libdir/plpgsql', 'plpgsql_call_handler'; -- function public.run()
CREATE LANGUAGE pl HANDLER run; -- language pl
CREATE TRANSFORM FOR int LANGUAGE sql (TO SQL WITH FUNCTION int4recv(internal)); -- transform for integer language sql
CREATE TEXT SEARCH TEMPLATE tt (INIT = dsimple_init, LEXIZE = dsimple_lexize); -- text search template public.tt
CREATE TEXT SEARCH DICTIONARY td (TEMPLATE = tt); -- text search dictionary public.td
CREATE TEXT SEARCH PARSER tp (START = prsd_start, GETTOKEN = prsd_nexttoken, END = prsd_end, LEXTYPES = prsd_lextype); -- text search parser public.tp
CREATE TEXT SEARCH CONFIGURATION tc (COPY = simple); -- text search configuration public.tc
CREATE EXTENSION tablefunc; -- extension tablefunc
CREATE FOREIGN DATA WRAPPER w OPTIONS (a '1'); -- foreign-data wrapper w
CREATE SERVER far FOREIGN DATA WRAPPER w OPTIONS (place 'a', zone 'z'); -- server far
CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user 'a'); -- user mapping public on server far
CREATE FOREIGN TABLE ft (a int) SERVER far; -- foreign table public.ft
CREATE PUBLICATION pub; -- publication pub
CREATE SUBSCRIPTION sub CONNECTION '' PUBLICATION a WITH (connect = false, slot_name = NONE); -- subscription sub
CREATE FUNCTION noted() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'; -- function public.noted()
CREATE EVENT TRIGGER et ON sql_drop WHEN TAG IN ('DROP RULE') EXECUTE FUNCTION noted(); -- event trigger et

COMMENT ON SCHEMA "Shop" IS 'x'; -- schema "Shop"/comment
GRANT USAGE ON SCHEMA "Shop" TO pg_monitor; -- schema "Shop"/grants
ALTER TABLE t ADD c timestamptz DEFAULT '2031-01-01 00:00+00'; -- column public.t.c
ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) STORED; -- column public.t.twice
ALTER TABLE t ALTER b TYPE numeric(9, 2); -- column public.t.b
ALTER TABLE t ALTER a TYPE text COLLATE "POSIX"; -- column public.t.a
ALTER TABLE t ALTER u SET NOT NULL; -- column public.t.u
ALTER TABLE t ALTER a SET STORAGE MAIN; -- column public.t.a/settings
ALTER TABLE t ALTER u SET COMPRESSION pglz; -- 14 column public.t.u/settings
ALTER TABLE t ALTER s SET STATISTICS 5; -- column public.t.s/settings
ALTER TABLE t ALTER b SET (n_distinct = 3); -- column public.t.b/settings
COMMENT ON TABLE t IS 'x'; -- table public.t/comment
COMMENT ON COLUMN t.a IS 'x'; -- column public.t.a/comment
ALTER TABLE t SET (fillfactor = 70); -- table public.t
ALTER TABLE t REPLICA IDENTITY FULL; -- table public.t/replica identity
ALTER TABLE t ENABLE ROW LEVEL SECURITY; -- table public.t/row security
GRANT ALL ON t TO pg_monitor, pg_read_all_stats; -- table public.t/grants
GRANT UPDATE (a) ON t TO PUBLIC; -- column public.t.a/grants
ALTER TABLE t ADD CONSTRAINT known CHECK (id BETWEEN 1 AND 9 AND s IN ('a', 'b')) NOT VALID; -- constraint known on public.t
ALTER TABLE t ADD CONSTRAINT up FOREIGN KEY (id) REFERENCES t NOT VALID; -- constraint up on public.t
ALTER INDEX t_pkey SET (fillfactor = 50); -- constraint t_pkey on public.t/settings
CREATE INDEX i ON t (lower(a)) WHERE id > 0; -- index i on public.t
CREATE STATISTICS st ON id, s FROM t; -- statistics public.st on public.t
CREATE POLICY p ON t TO pg_monitor, pg_read_all_stats USING (id > 0); -- policy p on public.t
CREATE RULE r AS ON DELETE TO t DO INSTEAD NOTHING; -- rule r on public.t
CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch(); -- trigger g on public.t
ALTER TABLE e DETACH PARTITION e1; ALTER TABLE e ATTACH PARTITION e1 DEFAULT; -- table public.e1
CREATE TRIGGER h AFTER UPDATE ON e FOR EACH ROW EXECUTE FUNCTION touch(); -- trigger h on public.e
ALTER TABLE base ADD z int NOT NULL; -- column public.base.z | column public.kid.z
ALTER TABLE n ALTER id SET INCREMENT 2; -- sequence public.n_id_seq
ALTER SEQUENCE n_k_seq OWNED BY NONE; -- sequence public.n_k_seq
ALTER TABLE n SET ACCESS METHOD am; -- 15 table public.n
CREATE OR REPLACE VIEW v AS SELECT id, u FROM t WHERE s IN ('a', 'c') ORDER BY id; -- view public.v
ALTER VIEW v ALTER u SET DEFAULT 'y'; -- column public.v.u/settings
ALTER VIEW v OWNER TO pg_monitor; -- view public.v/owner
CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN  RETURN NEW; END'; -- function public.touch()
REVOKE EXECUTE ON FUNCTION touch FROM PUBLIC; -- function public.touch()/grants
ALTER FUNCTION touch DEPENDS ON EXTENSION tablefunc; -- function public.touch()/settings
CREATE OR REPLACE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int, INITCOND = 0); -- aggregate public.total(integer)
ALTER TYPE mood ADD VALUE 'b' BEFORE 'c'; -- type public.mood
REVOKE USAGE ON TYPE mood FROM PUBLIC; -- type public.mood/grants
COMMENT ON COLUMN duo.a IS 'x'; -- type public.duo
ALTER DOMAIN d ADD CHECK (VALUE > 0); -- domain public.d
ALTER OPERATOR === (int, int) SET (RESTRICT = eqsel); -- operator public.===(integer,integer)
ALTER OPERATOR FAMILY oc USING hash ADD FUNCTION 1 hashint8(int8); -- operator family public.oc USING hash
DROP CAST (mood AS int); CREATE CAST (mood AS int) WITH INOUT AS IMPLICIT; -- cast (public.mood AS integer)
DROP COLLATION co; CREATE COLLATION co (LOCALE = 'POSIX'); -- collation public.co
ALTER TEXT SEARCH DICTIONARY td (accept = false); -- text search dictionary public.td
ALTER TEXT SEARCH CONFIGURATION tc ALTER MAPPING FOR word WITH td, simple; -- text search configuration public.tc
ALTER EXTENSION tablefunc SET SCHEMA "Shop"; -- extension tablefunc
ALTER SERVER far OPTIONS (SET place 'b'); -- server far
ALTER USER MAPPING FOR PUBLIC SERVER far OPTIONS (SET user 'b'); -- user mapping public on server far/options
ALTER FOREIGN TABLE ft OPTIONS (name 'x'); -- foreign table public.ft
ALTER FOREIGN TABLE ft ALTER a OPTIONS (name 'x'); -- column public.ft.a/settings
ALTER PUBLICATION pub SET (publish = 'insert'); -- publication pub
ALTER PUBLICATION pub ADD TABLE t; -- publication pub on public.t
ALTER SUBSCRIPTION sub SET PUBLICATION b WITH (refresh = false); -- subscription sub
ALTER EVENT TRIGGER et DISABLE; -- event trigger et
ALTER DEFAULT PRIVILEGES IN SCHEMA "Shop" GRANT ALL ON TABLES TO pg_monitor; -- default privileges for role {user} in schema "Shop" on tables/grants
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; -- default privileges for role {user} on functions/grants

ALTER TABLE t DROP b; ALTER TABLE t ADD b numeric(9, 2); ALTER TABLE t ALTER b SET (n_distinct = 3); -- table public.t/column order
ALTER TABLE t ALTER a SET DEFAULT 'x'; -- column public.t.a
ALTER TABLE t RENAME CONSTRAINT t_u_not_null TO has_u; -- 18 column public.t.u
COMMENT ON CONSTRAINT t_id_not_null ON t IS 'x'; -- 18 column public.t.id/comment on NOT NULL
ALTER TABLE t SET (toast.autovacuum_enabled = false); -- table public.t
ALTER TABLE t FORCE ROW LEVEL SECURITY; -- table public.t/row security
GRANT SELECT ON t TO pg_monitor WITH GRANT OPTION; -- table public.t/grants
GRANT MAINTAIN ON n TO pg_monitor; -- 17 table public.n/grants
ALTER TABLE t VALIDATE CONSTRAINT known; -- constraint known on public.t
COMMENT ON CONSTRAINT known ON t IS 'x'; -- constraint known on public.t/comment
ALTER TABLE t ALTER CONSTRAINT up DEFERRABLE; -- constraint up on public.t
ALTER TABLE t CLUSTER ON t_pkey; -- constraint t_pkey on public.t/settings
DROP INDEX i; CREATE INDEX i ON t (lower(a)); -- index i on public.t
ALTER INDEX i ALTER 1 SET STATISTICS 7; -- index i on public.t/settings
ALTER STATISTICS st SET STATISTICS 9; -- statistics public.st on public.t/settings
ALTER POLICY p ON t WITH CHECK (id > 1); -- policy p on public.t
ALTER TABLE t DISABLE TRIGGER g; -- trigger g on public.t/settings
ALTER TABLE e1 DISABLE TRIGGER h; -- trigger h on public.e1/settings
ALTER TABLE kid SET UNLOGGED; -- table public.kid
ALTER VIEW v SET (security_barrier); -- view public.v
ALTER FUNCTION touch SET work_mem = 99; -- function public.touch()
GRANT EXECUTE ON FUNCTION "Shop".crosstab2 TO pg_monitor; -- function "Shop".crosstab2(text)/grants
REVOKE EXECUTE ON FUNCTION pg_sleep FROM PUBLIC; -- function pg_catalog.pg_sleep(double precision)/grants
ALTER PUBLICATION pub SET TABLE t WHERE (id > 1); -- 15 publication pub on public.t
ALTER PUBLICATION pub ADD TABLES IN SCHEMA "Shop"; -- 15 publication pub
DROP SUBSCRIPTION sub; -- subscription sub

ALTER TABLE t ADD gone int; ALTER TABLE t DROP gone; -- =
INSERT INTO t (id, u) VALUES (1, ''); ANALYZE t; SELECT setval('n_k_seq', 50); -- =
REFRESH MATERIALIZED VIEW m; -- =
GRANT SELECT ON base TO pg_monitor; REVOKE SELECT ON base FROM pg_monitor; -- =
DROP TABLE kid; CREATE UNLOGGED TABLE kid (y int) INHERITS (base); -- =
ALTER POLICY p ON t TO pg_read_all_stats, pg_monitor; -- =
ALTER SERVER far OPTIONS (DROP place); ALTER SERVER far OPTIONS (ADD place 'b'); -- =
