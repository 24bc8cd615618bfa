CREATE TABLE stock AS SELECT 7 AS n;
CREATE FUNCTION "Count"() RETURNS int LANGUAGE sql SECURITY DEFINER SET search_path = '' AS 'SELECT 1';
CREATE FUNCTION as_caller() RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE EXTENSION dblink; -- Has definer functions of its own.
-- provoke
CREATE FUNCTION "Count"(int, VARIADIC text[]) RETURNS int LANGUAGE sql SECURITY DEFINER
  SET work_mem = '1MB' AS 'SELECT n FROM stock';
CREATE PROCEDURE tidy() LANGUAGE sql SECURITY DEFINER AS 'SELECT 1';
CREATE SCHEMA north CREATE TABLE bills (n int) CREATE TABLE audit (n int);
CREATE SCHEMA south CREATE TABLE bills (n int);
CREATE SCHEMA tools;
GRANT USAGE ON SCHEMA north, tools TO app;
CREATE EXTENSION citext SCHEMA tools;
CREATE TABLE people AS SELECT 'A'::tools.citext AS handle;
CREATE TABLE public.rates AS SELECT 3 AS n;
CREATE FUNCTION audited() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM audit); END';
CREATE VIEW audits AS SELECT audited();
CREATE TABLE carts (n int PRIMARY KEY);
CREATE TABLE items (n int REFERENCES carts ON DELETE CASCADE);
CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END';
INSERT INTO carts VALUES (1);
CREATE TRIGGER log AFTER DELETE ON items EXECUTE FUNCTION log();
CREATE FUNCTION parsed() RETURNS bigint LANGUAGE sql SECURITY DEFINER RETURN (SELECT count(*) FROM north.bills);
CREATE FUNCTION parsed_through_view() RETURNS bigint LANGUAGE sql SECURITY DEFINER RETURN (TABLE audits);
CREATE FUNCTION in_public() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN (TABLE rates); END$$;
CREATE FUNCTION qualified() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN (SELECT count(*) FROM north.bills); END$$;
CREATE FUNCTION by_operator() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN (SELECT handle IN ('a') FROM people); END$$;
CREATE FUNCTION per_tenant() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN (SELECT count(*) FROM bills); END$$;
CREATE FUNCTION dynamic() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN EXECUTE 'TABLE aud' || 'it'; RETURN 1; END$$;
CREATE FUNCTION elsewhere() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN (SELECT count(*) FROM audit); END$$;
CREATE FUNCTION through_function() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN RETURN "Shop".audited(); END$$;
CREATE FUNCTION through_trigger() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN DELETE FROM items; RETURN 1; END$$;
CREATE FUNCTION through_cascade() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN DELETE FROM carts; RETURN 1; END$$;
CREATE FUNCTION scratch() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN CREATE TABLE made (); RETURN 1; END$$;
-- expect error "Shop"."Count"(integer,text[])
-- expect error "Shop".tidy()
-- expect error "Shop".parsed()
-- expect error "Shop".in_public()
-- expect error "Shop".qualified()
-- decide error "Shop".by_operator()
-- decide error "Shop".per_tenant()
-- decide error "Shop".dynamic()
-- decide error "Shop".elsewhere()
-- decide error "Shop".through_function()
-- decide error "Shop".through_trigger()
-- decide error "Shop".through_cascade()
-- decide error "Shop".parsed_through_view()
-- decide error "Shop".scratch()
-- probe
SET ROLE app;
SET search_path = north, "Shop", tools, public;
SELECT "Count"(1, 'a'), parsed(), in_public(), qualified(), by_operator(), per_tenant(), dynamic(), elsewhere(),
       through_function(), through_trigger(), through_cascade(), parsed_through_view(), scratch();
CALL tidy();
-- afterwards
SELECT "Count"(1, 'a') = 7;
SELECT by_operator()::bool;
SELECT elsewhere() = '0';
