CREATE ROLE "App Owner";
CREATE TABLE "Line Item" (id int);
ALTER TABLE "Line Item" OWNER TO "App Owner";
GRANT SELECT ON "Line Item" TO :"login";
-- provoke
GRANT "App Owner" TO :"login";
CREATE TABLE mine (id int);
ALTER TABLE mine OWNER TO :"login";
-- expect warning login_owns_tables
-- expect warning login_owns_tables
-- by hand
ALTER TABLE mine OWNER TO "App Owner";
