-- The help desk of `npm start -- --scoped`, loaded after scope.sql. All of it is made up.

CREATE SCHEMA desk;
CREATE TABLE desk.customers (
  id              integer PRIMARY KEY,
  organization_id integer NOT NULL,
  name            text NOT NULL
);
CREATE TABLE desk.tickets (
  id              integer PRIMARY KEY,
  organization_id integer NOT NULL,
  customer_id     integer NOT NULL REFERENCES desk.customers,
  subject         text NOT NULL,
  status          text NOT NULL,
  opened_on       date NOT NULL
);
CREATE INDEX ON desk.customers (organization_id);
CREATE INDEX ON desk.tickets (organization_id);

INSERT INTO desk.customers VALUES
  (1, 1, 'Corner Cafe'), (2, 1, 'Station Kiosk'), (3, 2, 'City Couriers'), (4, 2, 'Hill Tours');
INSERT INTO desk.tickets VALUES
  (1, 1, 1, 'Bread came an hour late', 'closed', current_date - 9),
  (2, 1, 1, 'Add rye to the standing order', 'open', current_date - 2),
  (3, 1, 2, 'Charged twice for croissants', 'open', current_date - 1),
  (4, 2, 3, 'Cargo bike brakes squeal', 'open', current_date - 4),
  (5, 2, 4, 'Quote for twelve helmets', 'closed', current_date - 6);

CREATE VIEW agent_api.customers WITH (security_barrier) AS
SELECT id, name FROM desk.customers
WHERE organization_id = (SELECT agent_guard.tenant()::integer) OFFSET 0;
COMMENT ON VIEW agent_api.customers IS 'The businesses that you supply';

CREATE VIEW agent_api.tickets WITH (security_barrier) AS
SELECT id, customer_id, subject, status, opened_on FROM desk.tickets
WHERE organization_id = (SELECT agent_guard.tenant()::integer) OFFSET 0;
COMMENT ON VIEW agent_api.tickets IS 'Requests and complaints from your customers';
COMMENT ON COLUMN agent_api.tickets.customer_id IS 'Joins to customers.id';
COMMENT ON COLUMN agent_api.tickets.status IS 'open or closed';

-- For PGlite only. Its one session began as a superuser, so a query could set
-- session_authorization back to that. A real login cannot, and this makes the demo's the same.
ALTER FUNCTION pg_catalog.set_config RENAME TO set_any_config;
REVOKE EXECUTE ON FUNCTION pg_catalog.set_any_config FROM PUBLIC;
CREATE FUNCTION pg_catalog.set_search_path(path text) RETURNS text LANGUAGE sql SECURITY DEFINER
RETURN pg_catalog.set_any_config('search_path', path, true);
CREATE FUNCTION pg_catalog.set_config(setting text, value text, is_local boolean) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  IF pg_catalog.lower(setting) = 'session_authorization' THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied to set session authorization';
  END IF;
  -- SET would take the whole list for one name.
  IF pg_catalog.lower(setting) = 'search_path' THEN
    RETURN pg_catalog.set_search_path(value);
  END IF;
  EXECUTE pg_catalog.format('SET LOCAL %I = %L', setting, value);
  RETURN value;
END $$;
