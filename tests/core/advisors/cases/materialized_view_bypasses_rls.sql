CREATE TABLE notes (who text) PARTITION BY LIST (who);
CREATE TABLE notes_1 PARTITION OF notes DEFAULT;
INSERT INTO notes VALUES ('other');
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (who = current_user);
CREATE TABLE plain (id int);
CREATE TABLE open_to_all (id int);
ALTER TABLE open_to_all ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON open_to_all FOR SELECT USING (true);
CREATE MATERIALIZED VIEW not_granted AS TABLE notes;
CREATE MATERIALIZED VIEW of_plain AS TABLE plain UNION TABLE open_to_all;
GRANT SELECT ON of_plain TO app;
-- provoke
CREATE MATERIALIZED VIEW "All Notes" AS TABLE notes;
CREATE VIEW as_reader WITH (security_invoker) AS TABLE notes;
CREATE MATERIALIZED VIEW through_view AS TABLE as_reader;
CREATE MATERIALIZED VIEW of_a_copy AS TABLE not_granted;
CREATE MATERIALIZED VIEW of_a_partition AS TABLE notes_1;
CREATE FUNCTION all_notes() RETURNS SETOF text LANGUAGE sql AS 'TABLE "Shop".notes';
CREATE MATERIALIZED VIEW through_function AS SELECT * FROM all_notes();
GRANT SELECT ON "All Notes", through_view, through_function TO app;
GRANT SELECT (who) ON of_a_copy, of_a_partition TO PUBLIC;
-- decide error "Shop"."All Notes"
-- decide error "Shop".through_view
-- decide error "Shop".of_a_copy
-- decide error "Shop".of_a_partition
-- decide warning "Shop".through_function
-- probe
SET ROLE app;
SELECT 1 / count(*) FROM "All Notes", through_view, of_a_copy, of_a_partition;
