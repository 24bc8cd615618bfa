CREATE ROLE mcp_reader LOGIN PASSWORD 'choose one';
DO $$ DECLARE s regnamespace; o regrole;
BEGIN
  FOR s, o IN
    SELECT DISTINCT n.oid, coalesce(relowner, datdba)
    FROM pg_database, pg_namespace n LEFT JOIN pg_class ON relnamespace = n.oid
    WHERE datname = current_database() AND nspname !~ '^(pg_|(information_schema|agent_guard|ntl)$)'
      AND pg_has_role(coalesce(relowner, datdba), 'USAGE')
  LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %s TO mcp_reader', s);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA %s TO mcp_reader', s);
    EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s GRANT SELECT ON TABLES TO mcp_reader', o, s);
  END LOOP;
END $$;
