ALTER TABLE sent DROP CONSTRAINT sent_pkey
    -- breaks | no replica identity | UPDATE sent SET n = 2
ALTER TABLE sent DROP id
    -- breaks | no replica identity | UPDATE sent SET n = 2
ALTER TABLE sent DROP CONSTRAINT sent_pkey, ADD PRIMARY KEY (code)
    -- keeps |  | UPDATE sent SET n = 2
ALTER TABLE sent DROP CONSTRAINT sent_pkey; ALTER TABLE sent REPLICA IDENTITY FULL
    -- keeps | mended_later | UPDATE sent SET n = 2
ALTER TABLE sent DROP CONSTRAINT sent_pkey, ADD PRIMARY KEY (code) DEFERRABLE
    -- breaks | no replica identity | UPDATE sent SET n = 2
ALTER TABLE sent REPLICA IDENTITY NOTHING
    -- breaks | publication feed | DELETE FROM sent
ALTER TABLE sent REPLICA IDENTITY USING INDEX sent_code; ALTER TABLE sent DROP CONSTRAINT sent_pkey
    -- keeps |  | UPDATE sent SET n = 2
ALTER TABLE sent REPLICA IDENTITY USING INDEX sent_code; DROP INDEX sent_code
    -- breaks | no replica identity | UPDATE sent SET n = 2
ALTER TABLE spread DROP CONSTRAINT spread_pkey
    -- breaks | public.spread_1 | DELETE FROM spread
UPDATE keyless SET id = 1 WHERE id IS NULL
    -- fails | no replica identity
DELETE FROM keyless WHERE id = 1
    -- fails | no replica identity
INSERT INTO keyless VALUES (1)
    -- keeps | "verdict":"safe"
ALTER TABLE keyless REPLICA IDENTITY FULL; UPDATE keyless SET id = 1 WHERE id IS NULL
    -- keeps
ALTER TABLE keyless ADD PRIMARY KEY (id); UPDATE keyless SET sent_id = 1 WHERE sent_id IS NULL
    -- keeps
CREATE UNIQUE INDEX ON keyless (id); INSERT INTO keyless VALUES (1) ON CONFLICT (id) DO UPDATE SET sent_id = 2
    -- fails | no replica identity
UPDATE logged SET id = 1 WHERE id IS NULL
    -- keeps | "verdict":"safe"
ALTER PUBLICATION feed DROP TABLE keyless; UPDATE keyless SET id = 1 WHERE id IS NULL
    -- changes |  | DELETE FROM keyless
DROP PUBLICATION feed; UPDATE keyless SET id = 1 WHERE id IS NULL
    -- changes | stop getting changes | DELETE FROM keyless
ALTER PUBLICATION feed ADD TABLE unsent
    -- breaks | public.unsent | DELETE FROM unsent
ALTER PUBLICATION inserts SET (publish = 'insert, delete')
    -- breaks | public.logged | DELETE FROM logged
CREATE PUBLICATION everything FOR ALL TABLES
    -- breaks | public.unsent | DELETE FROM unsent
CREATE PUBLICATION some_rows FOR TABLE sent WHERE (n > 0)
    -- from 15 breaks | row filter | UPDATE sent SET n = 2
CREATE PUBLICATION some_rows FOR TABLE sent WHERE (id > 0)
    -- from 15 changes | "breaks":[] | UPDATE sent SET n = 2; SELECT count(*) FROM pg_publication
CREATE PUBLICATION some_columns FOR TABLE sent (n)
    -- from 15 breaks | list of columns | UPDATE sent SET n = 2
CREATE PUBLICATION of_app FOR TABLES IN SCHEMA app; ALTER TABLE unsent SET SCHEMA app
    -- from 15 breaks | app.unsent | DELETE FROM app.unsent
CREATE PUBLICATION of_app FOR TABLES IN SCHEMA app; CREATE TABLE app.fresh (id int); DELETE FROM app.fresh
    -- from 15 fails | no replica identity
ALTER TABLE sent ADD extra int
    -- changes | Subscribers | TABLE sent
ALTER TABLE sent SET UNLOGGED
    -- fails | publication feed
DROP TABLE sent; CREATE TABLE sent (id int PRIMARY KEY, code int NOT NULL UNIQUE, n int)
    -- breaks | its place in the publication feed | SELECT count(*) FROM pg_publication_tables
