CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE canonical; CREATE ROLE visitor; CREATE ROLE readers ROLE visitor;
GRANT USAGE ON SCHEMA "Shop" TO anon, authenticated, canonical, visitor;
CREATE TABLE guarded (id int) PARTITION BY LIST (id);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE TABLE internal AS SELECT 1 AS id;
CREATE VIEW as_reader WITH (security_invoker) AS TABLE internal;
CREATE VIEW over_reader AS TABLE as_reader;
CREATE SCHEMA closed CREATE TABLE unreachable (id int);
CREATE SEQUENCE counter;
GRANT ALL ON guarded, as_reader, over_reader, closed.unreachable, counter TO anon, authenticated;
GRANT ALL ON internal TO app, canonical, readers;
-- provoke
CREATE TABLE profiles AS SELECT 1 AS id;
GRANT ALL ON profiles TO anon;
CREATE TABLE "By Column" (id int, note text);
GRANT UPDATE (note) ON "By Column" TO authenticated;
CREATE TABLE for_all (id int);
GRANT SELECT ON for_all TO PUBLIC;
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events DEFAULT;
GRANT INSERT ON events, events_1 TO anon;
CREATE VIEW of_closed AS TABLE closed.unreachable;
CREATE MATERIALIZED VIEW copy AS TABLE as_reader;
GRANT SELECT ON of_closed, copy TO anon;
CREATE ROLE authenticator;
ALTER ROLE authenticator SET pgrst.db_anon_role = 'visitor';
-- decide error "Shop".profiles
-- decide error "Shop"."By Column"
-- decide error "Shop".for_all
-- decide error "Shop".events
-- decide error "Shop".internal
-- decide warning "Shop".of_closed
-- decide warning "Shop".copy
-- probe
SET ROLE anon;
TABLE profiles;
TABLE copy;
-- afterwards
SET ROLE anon;
SELECT count(*) = 0 FROM profiles;
SELECT pg_temp.refusal('TABLE copy') <> 'none';
