CREATE TABLE events (who text, day int) PARTITION BY LIST (day);
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON events USING (who = current_user);
CREATE TABLE not_granted PARTITION OF events FOR VALUES IN (1);
CREATE TABLE protected_too PARTITION OF events FOR VALUES IN (2);
ALTER TABLE protected_too ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON protected_too USING (who = current_user);
CREATE TABLE for_the_exempt PARTITION OF events FOR VALUES IN (3);
CREATE ROLE trusted BYPASSRLS;
CREATE ROLE staff;
CREATE POLICY everything ON events TO staff USING (true);
GRANT SELECT ON for_the_exempt TO trusted, staff;
GRANT TRIGGER ON for_the_exempt TO app;
CREATE TABLE plain (day int) PARTITION BY LIST (day);
CREATE TABLE plain_1 PARTITION OF plain DEFAULT;
CREATE TABLE base (who text);
CREATE TABLE secrets () INHERITS (base);
CREATE TABLE sibling () INHERITS (base);
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON events, protected_too, plain, plain_1, secrets, sibling TO app;
-- provoke
CREATE TABLE "Middle" PARTITION OF events FOR VALUES IN (4) PARTITION BY LIST (who);
CREATE SCHEMA archive CREATE TABLE deep PARTITION OF "Shop"."Middle" DEFAULT;
CREATE TABLE by_column PARTITION OF events FOR VALUES IN (5);
CREATE TABLE by_membership PARTITION OF events FOR VALUES IN (6);
CREATE TABLE wide_open PARTITION OF events FOR VALUES IN (7);
ALTER TABLE wide_open ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON wide_open USING (true);
CREATE TABLE owned PARTITION OF events FOR VALUES IN (8);
ALTER TABLE owned OWNER TO app;
CREATE TABLE loaded PARTITION OF events FOR VALUES IN (9);
INSERT INTO events SELECT 'other', generate_series(1, 9);
CREATE EXTENSION postgres_fdw;
CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname 'table_bypasses_rls');
CREATE FOREIGN TABLE remote PARTITION OF events FOR VALUES IN (10) SERVER here;
CREATE FOREIGN TABLE looped (who text) SERVER here OPTIONS (table_name 'events');
CREATE TABLE second_parent (who text);
CREATE TABLE child () INHERITS (secrets, second_parent);
INSERT INTO child VALUES ('other');
CREATE ROLE exempt_group BYPASSRLS ROLE app;
GRANT SELECT ON "Middle", wide_open, remote, looped, base, child, second_parent TO app;
GRANT SELECT ON archive.deep TO PUBLIC;
GRANT SELECT (who) ON by_column TO app;
GRANT SELECT ON by_membership TO exempt_group;
GRANT INSERT ON loaded TO app;
-- decide error "Shop"."Middle"
-- decide error archive.deep
-- decide error "Shop".by_column
-- decide error "Shop".by_membership
-- decide error "Shop".wide_open
-- decide error "Shop".owned
-- decide warning "Shop".loaded
-- decide error "Shop".remote
-- decide warning "Shop".looped
-- decide error "Shop".base
-- decide error "Shop".child
-- decide error "Shop".second_parent
-- probe
SET ROLE app;
INSERT INTO loaded VALUES ('other', 9);
-- Each divides by zero unless the way round is real.
SELECT 1 / count(*) FROM "Middle";
SELECT 1 / count(who) FROM by_column;
SELECT 1 / count(*) FROM by_membership;
SELECT 1 / count(*) FROM wide_open;
SELECT 1 / count(*) FROM owned;
SELECT 1 / count(*) FROM base;
SELECT 1 / count(*) FROM second_parent;
-- afterwards
SET ROLE app;
SELECT count(*) = 0 FROM events WHERE day < 10;
SELECT pg_temp.refusal('TABLE "Middle"') LIKE 'permission denied%';
