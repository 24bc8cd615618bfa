-- Every personal value has "planted" in it, or the digits 5550199. Each other value has "plain".
CREATE SCHEMA "Back Office";
CREATE TABLE people (id int PRIMARY KEY, gone int, "E mail" text UNIQUE, kontakt text, first_name text, plan text, email_template text,
                     domain text GENERATED ALWAYS AS (split_part("E mail", '@', 1)) STORED,
                     plan_code text GENERATED ALWAYS AS (upper(plan)) STORED, profile jsonb, by_member json, settings jsonb);
ALTER TABLE people DROP gone;
INSERT INTO people (id, "E mail", kontakt, first_name, plan, email_template, profile, by_member, settings)
SELECT n, 'planted' || n || '@a.example', 'planted' || n % 3 || '@b.example', 'Planted', 'plain', 'plain: write to support@shop.example',
       '{"billing": {"phone": "+1 212 5550199"}, "planted": {"email": "planted@c.example"}}',
       '{"planted@d.example": 1}', '{"theme": "plain"}'
FROM generate_series(1, 30) n;
CREATE INDEX ON people (lower(kontakt));
CREATE STATISTICS pairs (mcv) ON kontakt, plan FROM people;
CREATE TABLE logins (who text REFERENCES people ("E mail"), how text DEFAULT 'plain');
INSERT INTO logins VALUES (NULL);
CREATE TABLE notes AS SELECT n AS id, CASE n WHEN 700 THEN 'ask planted@e.example' ELSE 'note ' || n END AS body FROM generate_series(1, 1000) n;
CREATE TYPE card AS (holder text, brand text);
CREATE TABLE odd AS SELECT 1 AS id, ARRAY['planted@f.example'] AS list, ('planted@g.example', 'x')::card AS composite,
                           to_tsvector('simple', 'planted@h.example') AS words, '{"to": "planted@i.example"}'::text AS packed;

CREATE TABLE events (id int, payload text, sort text) PARTITION BY RANGE (id);
CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
CREATE TABLE events_lowest PARTITION OF events_low DEFAULT;
CREATE TABLE "Back Office".events_rest (sort text, payload text, id int);
ALTER TABLE events ATTACH PARTITION "Back Office".events_rest DEFAULT;
INSERT INTO events SELECT n, 'planted@j.example', 'plain' FROM generate_series(1, 20) n;
CREATE TABLE parties (id int, reach text);
CREATE TABLE persons (surname text, sort text) INHERITS (parties);
INSERT INTO persons VALUES (1, 'planted@k.example', 'Planted', 'plain');

-- These views show names, which no sample of a view could tell from other words.
CREATE VIEW renamed (a, "b {c}", ":d") AS SELECT id, first_name, plan FROM people;
CREATE VIEW wrapped AS SELECT upper(plan) AS a, 'x' || lower("b {c}") AS b FROM renamed JOIN people ON a = id;
CREATE VIEW whole AS SELECT id, p AS a, to_json(r)::text AS b FROM people p, LATERAL (SELECT p.first_name AS x) r;
CREATE VIEW unioned AS SELECT plan AS a, plan AS b FROM people UNION ALL (SELECT plan, plan FROM people UNION SELECT plan, first_name FROM people);
CREATE VIEW recursing AS
    WITH RECURSIVE chain(n, x, y, z) AS (SELECT 1, first_name, plan, plan FROM people UNION SELECT n + 1, y, x, z FROM chain WHERE n < 3)
    SELECT (SELECT max(y) FROM chain) AS a, z AS b FROM chain;
CREATE VIEW grouped AS
    SELECT first_name AS a, count(kontakt) AS b, string_agg(plan, ',' ORDER BY kontakt) FILTER (WHERE kontakt <> '') AS c, array_agg(domain) AS d
    FROM people GROUP BY first_name;
CREATE VIEW joined AS SELECT x AS a, j.y AS b FROM ((SELECT plan AS x, plan AS y FROM people) l FULL JOIN (SELECT first_name AS x FROM people) r USING (x)) j;
CREATE VIEW unnested AS SELECT u AS a, v.x AS b, plan AS c, lag(first_name) OVER () AS d FROM people, unnest(ARRAY[first_name]) u, LATERAL (VALUES (first_name), ('')) v(x);
CREATE VIEW filtered AS SELECT plan AS a, kontakt IS NULL AS b FROM people WHERE first_name <> '' ORDER BY kontakt;
CREATE VIEW written AS SELECT 'planted@l.example'::text AS a, 'plain'::text AS b;
CREATE MATERIALIZED VIEW "Back Office".copied AS SELECT a, b FROM wrapped;

CREATE FUNCTION name_of(int DEFAULT 1) RETURNS text LANGUAGE sql AS 'SELECT first_name FROM public.people WHERE id = $1';
CREATE MATERIALIZED VIEW computed AS SELECT name_of(1) AS a, 'plain'::text AS b;
CREATE FUNCTION everyone() RETURNS SETOF people LANGUAGE sql SECURITY DEFINER AS 'TABLE public.people';
CREATE FUNCTION indirect() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN RETURN public.name_of(1); END';
CREATE FUNCTION through_view() RETURNS json LANGUAGE sql SECURITY DEFINER AS 'SELECT json_agg(r) FROM public.renamed r';
CREATE FUNCTION built() RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS
    $$DECLARE found text; BEGIN EXECUTE 'SELECT first_name FROM public.peo' || 'ple' INTO found; RETURN found; END$$;
CREATE FUNCTION rewritten(query text DEFAULT $$SELECT 'a'::tsquery, first_name::tsquery FROM public.people$$) RETURNS text
    LANGUAGE sql SECURITY DEFINER AS $$SELECT ts_rewrite('a', query)::text$$;
CREATE FUNCTION figures() RETURNS text LANGUAGE sql SECURITY DEFINER AS $$SELECT string_agg(most_common_vals::text, '') FROM pg_stats WHERE schemaname = 'public'$$;
CREATE FUNCTION how_many() RETURNS int8 LANGUAGE sql SECURITY DEFINER AS 'SELECT count(*) FROM public.people';
ANALYZE people, notes, events, events_lowest, "Back Office".events_rest, parties, persons, "Back Office".copied;
