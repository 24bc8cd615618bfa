CREATE DOMAIN id AS bigint;
CREATE DOMAIN order_id AS id;
CREATE TABLE orders (id bigint PRIMARY KEY, code text UNIQUE, small int UNIQUE, UNIQUE (code, id));
CREATE TABLE alike (id order_id REFERENCES orders, code varchar(20) REFERENCES orders (code));
-- provoke
CREATE TABLE "Line Item" (code text, "Order" int, FOREIGN KEY (code, "Order") REFERENCES orders (code, id));
CREATE TABLE wider (small bigint REFERENCES orders (small));
CREATE TABLE viewed (id int REFERENCES orders);
CREATE VIEW on_top AS TABLE viewed;
-- expect warning "Shop"."Line Item"."Order"
-- expect info "Shop".wider.small
-- expect warning "Shop".viewed.id
-- by hand
DROP VIEW on_top;
ALTER TABLE viewed ALTER id TYPE bigint;
