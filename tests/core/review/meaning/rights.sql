CREATE OR REPLACE VIEW my_notes AS SELECT id, body FROM note
    -- breaks | without security_invoker | SET ROLE {reader}; TABLE my_notes
CREATE OR REPLACE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note
    -- keeps |  | SET ROLE {reader}; TABLE my_notes
CREATE OR REPLACE VIEW my_notes AS SELECT id, body FROM note; ALTER VIEW my_notes SET (security_invoker = true)
    -- keeps |  | SET ROLE {reader}; TABLE my_notes
ALTER VIEW my_notes RESET (security_invoker)
    -- changes | owner's rights | SET ROLE {reader}; TABLE my_notes
CREATE OR REPLACE VIEW my_notes WITH (security_invoker = false) AS SELECT id, body FROM note
    -- changes | loses security_invoker | SET ROLE {reader}; TABLE my_notes
CREATE OR REPLACE VIEW small_pages AS SELECT id FROM page WHERE id < 10
    -- breaks | check_option | INSERT INTO small_pages VALUES (99)
CREATE OR REPLACE VIEW small_pages AS SELECT id FROM page WHERE id < 20 WITH CHECK OPTION
    -- keeps |  | INSERT INTO small_pages VALUES (99)
DROP VIEW my_notes; CREATE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note
    -- breaks | GRANT SELECT ON public.my_notes TO {reader} | SET ROLE {reader}; TABLE my_notes
DROP VIEW my_notes; CREATE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note; GRANT ALL ON my_notes TO {reader}
    -- keeps | never Clients that still | SET ROLE {reader}; TABLE my_notes
DROP VIEW my_notes; CREATE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}
    -- keeps |  | SET ROLE {reader}; TABLE my_notes
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {reader}; DROP VIEW my_notes; CREATE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note
    -- keeps |  | SET ROLE {reader}; TABLE my_notes
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {reader}; DROP VIEW page_ids; CREATE VIEW page_ids AS SELECT id FROM page
    -- breaks | REVOKE SELECT ON public.page_ids | SET ROLE {reader}; TABLE page_ids
DROP VIEW page_ids; CREATE VIEW page_ids AS SELECT id FROM page
    -- keeps |  | TABLE page_ids
DROP VIEW page_ids; CREATE VIEW page_ids AS SELECT id AS key FROM page
    -- changes | without the column id | SELECT id FROM page_ids
ALTER VIEW my_notes RENAME TO old_notes; CREATE VIEW my_notes WITH (security_invoker) AS SELECT id, body FROM note
    -- breaks | without its grants | SET ROLE {reader}; TABLE my_notes
DROP MATERIALIZED VIEW page_count; CREATE MATERIALIZED VIEW page_count AS SELECT count(*) AS n FROM page; GRANT SELECT ON page_count TO {reader}
    -- changes | its comment; a unique index on (n) | REFRESH MATERIALIZED VIEW CONCURRENTLY page_count
CREATE TABLE fresh (LIKE note INCLUDING ALL); INSERT INTO fresh TABLE note; GRANT SELECT ON fresh TO {reader}; ALTER TABLE note RENAME TO stale; ALTER TABLE fresh RENAME TO note
    -- breaks | the policy own | SET ROLE {reader}; SELECT id FROM note
CREATE TABLE fresh (LIKE parent INCLUDING ALL); ALTER TABLE parent RENAME TO stale; ALTER TABLE fresh RENAME TO parent
    -- changes | keep to the old table | INSERT INTO parent VALUES (7); INSERT INTO prompt VALUES (7)
ALTER TABLE note RENAME TO notes; CREATE VIEW note AS TABLE notes; GRANT SELECT ON note TO {reader}
    -- breaks | security_invoker = true | SET ROLE {reader}; SELECT id FROM note
ALTER TABLE note RENAME TO notes; CREATE VIEW note WITH (security_invoker) AS TABLE notes; GRANT SELECT ON note TO {reader}
    -- keeps |  | SET ROLE {reader}; SELECT id FROM note
ALTER TABLE page ADD fresh bigint; UPDATE page SET fresh = note_id; ALTER TABLE page RENAME note_id TO stale; ALTER TABLE page RENAME fresh TO note_id
    -- breaks | GRANT SELECT (note_id) ON public.page | SET ROLE {reader}; SELECT note_id FROM page
CREATE OR REPLACE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT max(secret) FROM public.page'
    -- breaks | without SECURITY DEFINER | SET ROLE {reader}; SELECT peek()
CREATE OR REPLACE FUNCTION peek() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(secret) FROM public.page'
    -- keeps | "verdict":"safe" | SET ROLE {reader}; SELECT peek()
CREATE OR REPLACE FUNCTION pinned() RETURNS text LANGUAGE sql AS $$SELECT current_setting('search_path')$$
    -- breaks | without SET search_path | SELECT pinned()
ALTER FUNCTION pinned RESET ALL
    -- changes | loses SET search_path | SELECT pinned()
ALTER FUNCTION kinds SECURITY DEFINER
    -- changes | its owner's rights | SET ROLE {reader}; SELECT kinds()
ALTER FUNCTION peek OWNER TO {reader}
    -- changes | whose rights it then runs with | SELECT peek()
DROP FUNCTION wipe; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- breaks | REVOKE EXECUTE ON FUNCTION public.wipe() FROM PUBLIC | SET ROLE {reader}; SELECT wipe()
DROP FUNCTION wipe; CREATE FUNCTION wipe(hard bool DEFAULT false) RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- breaks | REVOKE EXECUTE | SET ROLE {reader}; SELECT wipe()
DROP FUNCTION wipe; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'SELECT 1'; REVOKE ALL ON FUNCTION wipe() FROM PUBLIC
    -- keeps |  | SET ROLE {reader}; SELECT wipe()
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; DROP FUNCTION wipe; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'SELECT 1'
    -- keeps |  | SET ROLE {reader}; SELECT wipe()
DROP SCHEMA app; CREATE SCHEMA app; GRANT USAGE ON SCHEMA app TO {reader}
    -- keeps |  | SELECT has_schema_privilege('{reader}', 'app', 'USAGE')
DROP SCHEMA app; CREATE SCHEMA app
    -- breaks | GRANT USAGE ON SCHEMA app | SELECT has_schema_privilege('{reader}', 'app', 'USAGE')
DROP POLICY not_blank ON note; CREATE POLICY not_blank ON note USING (body <> '')
    -- changes | without AS RESTRICTIVE | SET ROLE {reader}; SELECT id FROM note
DROP POLICY own ON note
    -- changes | Without the policy own | SET ROLE {reader}; SELECT id FROM note
CREATE POLICY everyone ON note USING (true)
    -- changes | Who sees or writes | SET ROLE {reader}; SELECT id FROM note
ALTER TABLE note DISABLE ROW LEVEL SECURITY
    -- changes | policies hide none | SET ROLE {reader}; SELECT id FROM note
ALTER TABLE page ENABLE ROW LEVEL SECURITY
    -- changes | has no policy | SET ROLE {reader}; SELECT id FROM page
REVOKE SELECT ON note FROM {reader}
    -- changes | {reader} loses SELECT on the table public.note | SET ROLE {reader}; SELECT id FROM note
GRANT SELECT ON person TO PUBLIC
    -- changes | every role, gains SELECT | SET ROLE {reader}; SELECT id FROM person
ALTER TABLE post DISABLE TRIGGER counted
    -- changes | disabled | INSERT INTO post VALUES (1, 1, 1); SELECT n FROM tally
