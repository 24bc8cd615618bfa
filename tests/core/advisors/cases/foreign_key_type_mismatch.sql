CREATE DOMAIN id AS bigint;
CREATE DOMAIN order_id AS id;
CREATE TABLE orders (id bigint PRIMARY KEY, code text UNIQUE, small int UNIQUE, UNIQUE (code, id));
CREATE TABLE alike (id order_id REFERENCES orders, code varchar(20) REFERENCES orders (code));
-- provoke
CREATE TABLE "Line Item" (code text, "Order" int, FOREIGN KEY (code, "Order") REFERENCES orders (code, id));
CREATE TABLE wider (small bigint REFERENCES orders (small));
CREATE TABLE viewed (id int REFERENCES orders);
CREATE VIEW on_top AS TABLE viewed;
CREATE TABLE returned (id int REFERENCES orders);
CREATE FUNCTION all_returned() RETURNS TABLE (n int) LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE returned; END';
CREATE TABLE triggered (id int REFERENCES orders);
CREATE FUNCTION noted(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM noted(NEW.id); RETURN NEW; END';
CREATE TRIGGER note BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION note();
CREATE TABLE days (day date PRIMARY KEY);
CREATE TABLE stamped (day timestamp REFERENCES days);
-- expect warning "Shop"."Line Item"."Order"
-- decide info "Shop".wider.small
-- decide warning "Shop".viewed.id
-- decide warning "Shop".returned.id
-- decide warning "Shop".triggered.id
-- decide warning "Shop".stamped.day
-- probe
INSERT INTO orders VALUES (1, 'a', 1);
INSERT INTO "Line Item" VALUES ('a', 1) RETURNING *;
INSERT INTO returned VALUES (1);
INSERT INTO triggered VALUES (1);
SELECT * FROM all_returned();
SELECT pg_temp.refusal('INSERT INTO wider VALUES (3000000000)');
INSERT INTO days VALUES ('2031-01-01');
INSERT INTO stamped VALUES ('2031-01-01') RETURNING *;
-- by hand
DROP VIEW on_top;
