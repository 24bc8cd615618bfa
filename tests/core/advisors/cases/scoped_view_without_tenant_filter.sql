\ir ../scope.sql
CREATE VIEW agent_api.on_top AS SELECT upper(body) FROM agent_api.sound;
CREATE VIEW agent_api.shared AS SELECT org FROM notes WHERE (SELECT agent_guard.tenant()) IS NOT NULL;
CREATE VIEW agent_api.no_table AS SELECT 1 AS one;
CREATE VIEW agent_api.days AS SELECT generate_series(1, 7) AS day;
CREATE VIEW not_scoped AS TABLE notes;
-- provoke
CREATE VIEW agent_api."All Notes" AS TABLE notes;
CREATE VIEW agent_api.only_listed AS SELECT agent_guard.tenant(), body FROM notes WHERE org > 0;
CREATE VIEW agent_api.half AS SELECT body FROM agent_api.sound UNION ALL SELECT body FROM not_scoped;
CREATE VIEW granted AS TABLE notes;
GRANT SELECT ON granted TO agent_query_reader;
CREATE SCHEMA other_api
  CREATE VIEW filtered AS SELECT body FROM "Shop".notes WHERE org = agent_guard.tenant()::int
  CREATE VIEW neighbour AS TABLE "Shop".notes;
-- decide error agent_api."All Notes"
-- decide error agent_api.only_listed
-- decide error agent_api.half
-- decide error "Shop".granted
-- decide error other_api.neighbour
-- probe
SET ROLE agent_query_reader;
TABLE agent_api."All Notes";
-- by hand
CREATE OR REPLACE VIEW agent_api."All Notes" AS SELECT * FROM notes WHERE org = (SELECT agent_guard.tenant())::int;
DROP VIEW agent_api.only_listed, agent_api.half, granted, other_api.neighbour;
