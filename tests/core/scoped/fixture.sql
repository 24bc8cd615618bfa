-- Run by the owner, after sql/scope.sql. Tenant 2's rows hold the marker, and no query does.
CREATE SCHEMA private;
CREATE TYPE private.mood AS ENUM ('calm', 'it''s fine');
CREATE TABLE private.base_notes (id int PRIMARY KEY, org text NOT NULL, body text, mood private.mood DEFAULT 'calm');
CREATE INDEX ON private.base_notes (body);
INSERT INTO private.base_notes VALUES (1, '1', 'first'), (2, '1', 'second');
INSERT INTO private.base_notes SELECT 100 + n, '2', 'zz' || 'marker' || n FROM generate_series(1, 500) n;
ANALYZE private.base_notes;

CREATE VIEW agent_api.notes WITH (security_barrier) AS
SELECT id, body, mood FROM private.base_notes WHERE org = (SELECT agent_guard.tenant()) OFFSET 0;
COMMENT ON VIEW agent_api.notes IS 'What people | wrote down';
COMMENT ON COLUMN agent_api.notes.body IS 'The text, 100% as typed';
