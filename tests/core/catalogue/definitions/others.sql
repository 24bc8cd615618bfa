-- As in tables.sql.

-- common
CREATE TABLE items (id int PRIMARY KEY, state varchar(9), n int NOT NULL);
CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

-- seen
CREATE VIEW seen (key, "The state") WITH (security_barrier) AS SELECT id, state FROM items WHERE state IN ('a', ';') WITH LOCAL CHECK OPTION;
ALTER VIEW seen ALTER key SET DEFAULT 4; COMMENT ON VIEW seen IS 'v'; COMMENT ON COLUMN seen.key IS 'c';
CREATE TRIGGER instead INSTEAD OF DELETE ON seen FOR EACH ROW EXECUTE FUNCTION noop();
CREATE RULE also AS ON UPDATE TO seen DO ALSO NOTIFY changed;

-- 15 as_caller
CREATE VIEW as_caller WITH (security_invoker = on) AS TABLE items;

-- kept
CREATE MATERIALIZED VIEW kept WITH (fillfactor = 60) AS SELECT id, state FROM items WITH NO DATA;
CREATE UNIQUE INDEX kept_id ON kept (id); COMMENT ON MATERIALIZED VIEW kept IS 'm';
ALTER MATERIALIZED VIEW kept ALTER state SET STORAGE MAIN, ALTER id SET STATISTICS 5, CLUSTER ON kept_id;

-- add
CREATE FUNCTION add(a int, b int DEFAULT 1) RETURNS int LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 5 AS 'SELECT a + b';
CREATE FUNCTION add(VARIADIC parts text[], OUT whole text) LANGUAGE plpgsql SECURITY DEFINER SET search_path = a, "B"
    AS $x$ BEGIN whole := '$function$'; END $x$;
COMMENT ON FUNCTION add(int, int) IS 'sum'; COMMENT ON FUNCTION add(text[]) IS 'join';

-- 14 parsed
CREATE FUNCTION parsed() RETURNS TABLE (id int) LANGUAGE sql BEGIN ATOMIC SELECT id FROM items; END;

-- tidy
CREATE PROCEDURE tidy(INOUT n int) LANGUAGE plpgsql AS 'BEGIN COMMIT; END'; COMMENT ON PROCEDURE tidy IS 'p';

-- total
CREATE AGGREGATE total(x int) (SFUNC = int4pl, STYPE = int, INITCOND = '0', COMBINEFUNC = int4pl, MSFUNC = int4pl, MINVFUNC = int4mi,
    MSTYPE = int, MINITCOND = '0', FINALFUNC = int4abs, FINALFUNC_MODIFY = SHAREABLE, SORTOP = <, PARALLEL = SAFE, SSPACE = 8);
CREATE AGGREGATE total(*) (SFUNC = int8inc, STYPE = int8, INITCOND = '0'); COMMENT ON AGGREGATE total(*) IS 'rows';
CREATE AGGREGATE total(float8 ORDER BY anyelement) (SFUNC = ordered_set_transition, STYPE = internal, FINALFUNC = percentile_disc_final, FINALFUNC_EXTRA);
CREATE AGGREGATE total(VARIADIC "any" ORDER BY VARIADIC "any") (SFUNC = ordered_set_transition_multi, STYPE = internal,
    FINALFUNC = rank_final, FINALFUNC_EXTRA, HYPOTHETICAL);

-- mood
CREATE TYPE mood AS ENUM ('it''s', 'a\b'); ALTER TYPE mood ADD VALUE '' BEFORE 'it''s'; COMMENT ON TYPE mood IS 'e';

-- code
CREATE DOMAIN code AS varchar(5) COLLATE "C" DEFAULT 'a' NOT NULL CONSTRAINT known CHECK (VALUE IN ('a', 'b'));
ALTER DOMAIN code ADD CONSTRAINT short CHECK (length(VALUE) < 3) NOT VALID;
COMMENT ON DOMAIN code IS 'd'; COMMENT ON CONSTRAINT known ON DOMAIN code IS 'k';

-- pair
CREATE TYPE pair AS (a int[], gone int, "B" text COLLATE "C"); ALTER TYPE pair DROP ATTRIBUTE gone; COMMENT ON COLUMN pair."B" IS 'b';

-- span
CREATE TYPE span AS RANGE (SUBTYPE = float8, SUBTYPE_DIFF = float8mi);

-- words
CREATE TYPE words AS RANGE (SUBTYPE = text, COLLATION = "C", SUBTYPE_OPCLASS = text_pattern_ops);

-- tickets
CREATE SEQUENCE tickets AS smallint INCREMENT -2 START -5 CYCLE OWNED BY items.n; COMMENT ON SEQUENCE tickets IS 's';

-- by_state
CREATE INDEX by_state ON items (lower(state)) WHERE n > 0; ALTER INDEX by_state ALTER 1 SET STATISTICS 7; COMMENT ON INDEX by_state IS 'i';

-- audit ON items
CREATE TRIGGER audit AFTER UPDATE OF n ON items FOR EACH ROW EXECUTE FUNCTION noop();
ALTER TABLE items DISABLE TRIGGER audit; COMMENT ON TRIGGER audit ON items IS 't';
