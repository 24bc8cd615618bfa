CREATE FUNCTION "Who"() RETURNS int LANGUAGE sql STABLE AS 'SELECT 1';
CREATE FUNCTION teams() RETURNS int[] LANGUAGE sql STABLE AS 'SELECT ARRAY[2]';
CREATE FUNCTION has_role(text) RETURNS bool LANGUAGE sql STABLE AS 'SELECT false';
CREATE FUNCTION team_rows() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT 2';
CREATE FUNCTION folded() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1';
CREATE TABLE members (id int, team int);
CREATE TABLE fine (id int, note text);
CREATE POLICY wrapped ON fine USING (id = (SELECT "Who"()));
CREATE POLICY cast_inside ON fine USING (id = (SELECT nullif(current_setting('app.id', true), '')::int));
CREATE POLICY two_inside ON fine USING (id = (SELECT coalesce("Who"(), current_setting('app.id')::int)));
CREATE POLICY in_from ON fine USING (id IN (SELECT n FROM team_rows() n) OR id IN (SELECT n FROM "Who"() n));
CREATE POLICY of_the_row ON fine USING (has_role(note));
CREATE POLICY constant ON fine USING (id = folded() AND note = 'current_setting(''a'') "Shop"."Who"()');
CREATE POLICY joined ON fine USING (id IN (SELECT n FROM members, "Who"() n));
-- provoke
CREATE TABLE "Line Item" AS SELECT generate_series(1, 10001) AS id, '' AS note;
ANALYZE "Line Item";
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE POLICY "Own Rows" ON "Line Item" USING (id = "Who"() OR id = ANY (teams()) OR has_role('it''s') OR note = 'x()');
CREATE POLICY setting ON members FOR INSERT WITH CHECK (id = current_setting('app.id')::int);
CREATE POLICY correlated ON fine USING (EXISTS (SELECT 1 FROM members m WHERE m.team = fine.id AND m.id = "Who"()));
CREATE TABLE member AS SELECT 1 AS team, 1 AS who;
CREATE POLICY own ON member FOR SELECT USING (who = "Who"());
CREATE POLICY invite ON member FOR INSERT WITH CHECK (team IN (SELECT team FROM member));
CREATE TABLE team AS SELECT 1 AS id;
CREATE VIEW team_ids WITH (security_invoker) AS TABLE team;
CREATE POLICY own ON team FOR SELECT USING (id = "Who"());
CREATE POLICY again ON team FOR INSERT WITH CHECK (id IN (TABLE team_ids));
CREATE SEQUENCE turns;
CREATE FUNCTION is_turn() RETURNS bool LANGUAGE sql SECURITY DEFINER AS $$SELECT nextval('turns') % 2 = 0$$;
CREATE TABLE sampled AS SELECT generate_series(1, 4);
CREATE POLICY half ON sampled USING (is_turn());
CREATE EXTENSION citext;
CREATE TABLE named AS SELECT 'A'::citext AS name;
CREATE POLICY folded ON named USING (name IS NOT DISTINCT FROM 'a' AND "Who"() = 1);
SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name) FROM unnest('{member,team,sampled,named}'::text[]) name \gexec
GRANT ALL ON ALL TABLES IN SCHEMA "Shop" TO app;
-- expect warning "Own Rows" on "Shop"."Line Item"
-- expect info setting on "Shop".members
-- expect info correlated on "Shop".fine
-- decide info own on "Shop".member
-- decide info own on "Shop".team
-- decide info half on "Shop".sampled
-- decide info folded on "Shop".named
-- probe
SET ROLE app;
SELECT id FROM "Line Item" ORDER BY id;
INSERT INTO member VALUES (1, 1);
INSERT INTO team VALUES (1);
SELECT count(*) FROM sampled;
SELECT count(*) FROM named;
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
GRANT SELECT ON "Line Item" TO :"login";
SET ROLE :"login";
SELECT array_agg(id ORDER BY id) = '{1,2}' FROM "Line Item";
