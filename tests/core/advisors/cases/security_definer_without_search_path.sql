CREATE TABLE stock AS SELECT 7 AS n;
CREATE FUNCTION "Count"() RETURNS int LANGUAGE sql SECURITY DEFINER SET search_path = '' AS 'SELECT 1';
CREATE FUNCTION as_caller() RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE EXTENSION dblink; -- Has definer functions of its own.
-- provoke
CREATE FUNCTION "Count"(int, VARIADIC text[]) RETURNS int LANGUAGE sql SECURITY DEFINER
  SET work_mem = '1MB' AS 'SELECT n FROM stock';
CREATE PROCEDURE tidy() LANGUAGE sql SECURITY DEFINER AS 'SELECT 1';
-- expect error "Shop"."Count"(integer,text[])
-- expect error "Shop".tidy()
-- afterwards
SELECT "Count"(1, 'a') = 7;
