CREATE ROLE "App Owner";
CREATE TABLE "Line Item" (id int);
ALTER TABLE "Line Item" OWNER TO "App Owner";
GRANT SELECT ON "Line Item" TO :"login";
GRANT USAGE ON SCHEMA "Shop" TO :"login";
-- provoke
GRANT "App Owner" TO :"login";
CREATE TABLE mine (id int);
ALTER TABLE mine OWNER TO :"login";
-- decide warning login_owns_tables
-- decide warning login_owns_tables
-- probe
SET ROLE :"login";
INSERT INTO "Line Item" VALUES (1) RETURNING *;
-- by hand
ALTER TABLE mine OWNER TO "App Owner";
