CREATE TABLE notes AS SELECT 'other' AS who;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE TABLE not_granted (id int);
CREATE RULE peek AS ON INSERT TO not_granted DO INSTEAD TABLE notes;
GRANT SELECT, UPDATE ON not_granted TO app;
CREATE TABLE own_table (id int);
CREATE RULE peek AS ON INSERT TO own_table DO INSTEAD TABLE notes;
ALTER TABLE own_table OWNER TO app;
CREATE TABLE disabled (id int);
CREATE RULE peek AS ON INSERT TO disabled DO INSTEAD TABLE notes;
ALTER TABLE disabled DISABLE RULE peek;
GRANT INSERT ON disabled, own_table TO PUBLIC;
-- provoke
CREATE TABLE requests (id int);
CREATE RULE "Peek" AS ON INSERT TO requests DO INSTEAD TABLE notes;
CREATE RULE logged AS ON DELETE TO requests DO ALSO INSERT INTO notes SELECT 'gone';
CREATE VIEW as_reader WITH (security_invoker) AS SELECT 'x' AS who;
CREATE RULE touch AS ON UPDATE TO as_reader DO INSTEAD UPDATE notes SET who = who RETURNING who;
GRANT ALL ON requests, as_reader TO app;
-- decide error "Peek" on "Shop".requests
-- decide warning logged on "Shop".requests
-- decide error touch on "Shop".as_reader
-- probe
SET ROLE app;
INSERT INTO requests VALUES (1);
UPDATE as_reader SET who = '' RETURNING who;
