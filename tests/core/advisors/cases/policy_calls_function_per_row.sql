CREATE FUNCTION "Who"() RETURNS int LANGUAGE sql STABLE AS 'SELECT 1';
CREATE FUNCTION teams() RETURNS int[] LANGUAGE sql STABLE AS 'SELECT ARRAY[2]';
CREATE FUNCTION has_role(text) RETURNS bool LANGUAGE sql AS 'SELECT false';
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
-- provoke
CREATE TABLE "Line Item" AS SELECT generate_series(1, 10001) AS id, '' AS note;
ANALYZE "Line Item";
ALTER TABLE "Line Item" ENABLE ROW LEVEL SECURITY;
CREATE POLICY "Own Rows" ON "Line Item" USING (id = "Who"() OR id = ANY (teams()) OR has_role('it''s') OR note = 'x()');
CREATE POLICY setting ON members FOR INSERT WITH CHECK (id = current_setting('app.id')::int);
CREATE POLICY correlated ON fine USING (EXISTS (SELECT 1 FROM members m WHERE m.team = fine.id AND m.id = "Who"()));
-- expect warning "Own Rows" on "Shop"."Line Item"
-- expect info setting on "Shop".members
-- expect info correlated on "Shop".fine
-- afterwards
GRANT USAGE ON SCHEMA "Shop" TO :"login";
GRANT SELECT ON "Line Item" TO :"login";
SET ROLE :"login";
SELECT array_agg(id ORDER BY id) = '{1,2}' FROM "Line Item";
