CREATE TABLE "Line Item" (id serial, note text);
CREATE TABLE stock (n int);
CREATE ROLE "Writers";
GRANT ALL ON "Line Item" TO "Writers";
GRANT SELECT ON "Line Item", "Line Item_id_seq" TO :"login";
GRANT USAGE ON SCHEMA "Shop" TO :"login";
-- provoke
GRANT UPDATE (note) ON "Line Item" TO :"login";
GRANT DELETE ON stock TO :"login";
GRANT USAGE ON "Line Item_id_seq" TO :"login";
ALTER ROLE :"login" NOINHERIT;
GRANT "Writers", pg_write_all_data TO :"login";
-- decide warning login_can_write
-- decide warning login_can_write
-- decide warning login_can_write
-- probe
SET ROLE :"login";
DELETE FROM stock;
UPDATE "Line Item" SET note = '';
SELECT nextval('"Line Item_id_seq"') > 0;
-- afterwards
SELECT has_table_privilege(:'login', '"Line Item"', 'SELECT');
