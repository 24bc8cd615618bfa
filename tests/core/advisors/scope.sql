-- A scoped database with one sound view.
\set key 0000000000000000000000000000000000000000000000000000000000000000
\ir ../../../sql/scope.sql
CREATE TABLE notes AS SELECT org, 'note of ' || org AS body FROM generate_series(1, 2) org;
CREATE VIEW agent_api.sound WITH (security_barrier) AS
  SELECT body FROM notes WHERE org = (SELECT agent_guard.tenant())::int OFFSET 0;
