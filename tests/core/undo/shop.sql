CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE TYPE pair AS (n int, s text);
CREATE DOMAIN code AS text NOT NULL CHECK (VALUE <> '');
CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

-- Every kind of value, under names that could be taken for something else.
CREATE TABLE "All {table} 'types'" (
    id int PRIMARY KEY, t text, "{id}" varchar(5), c char(3), l text COLLATE loose, n numeric, f float8, r real, m money,
    b bytea, j json, jb jsonb, x xml, p point, a int[], aa text[][], e mood, pr pair, d code DEFAULT 'x', at timestamptz,
    i interval, rg tstzrange, ip inet, bits varbit, v tsvector, big text, old int, gone int
);
ALTER TABLE "All {table} 'types'" DROP gone;
INSERT INTO "All {table} 'types'"
SELECT n, (ARRAY['', NULL, 'a,"b"\c', E'line\nbreak (é)', 'NULL'])[1 + n % 5], 'v ', 'c', 'Mixed', (ARRAY['1.10', 'NaN', '-0.000'])[1 + n % 3]::numeric,
       (ARRAY['-0', 'Infinity', '0.1', '5e-324'])[1 + n % 4]::float8, 1.1754944e-38, 1.5, '\x00ff', '{"a": 1,  "a": 2}', (ARRAY['null', '1.0', NULL])[1 + n % 3]::jsonb,
       '<a> b</a>', '(0.1,2)', '[0:1]={1,NULL}', '{{a,"b c"},{"",NULL}}', 'ok', CASE n % 3 WHEN 0 THEN ROW(NULL, NULL)::pair WHEN 1 THEN ROW(1, ' ')::pair END,
       'k', (ARRAY['infinity', '0044-03-15 12:00:00.000001+00 BC'])[1 + n % 2]::timestamptz, '-1 mon +1 day', 'empty', '10.0.0.1/8', B'0010', 'a:1 b',
       CASE WHEN n = 2 THEN (SELECT string_agg(md5(k::text), '') FROM generate_series(1, 400) k) END, n
FROM generate_series(1, 30) n;

CREATE TABLE customers (id int PRIMARY KEY, email text UNIQUE, visits int NOT NULL DEFAULT 0, twice int GENERATED ALWAYS AS (visits * 2) STORED,
                        referrer int REFERENCES customers ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, total numeric,
                     buyer int REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE,
                     payer int DEFAULT 0 REFERENCES customers ON DELETE SET DEFAULT ON UPDATE SET NULL);
CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE, place int, note text, PRIMARY KEY (order_id, place));
CREATE TABLE friends (a int REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE, b int REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE,
                      PRIMARY KEY (a, b));
CREATE TABLE comments (id int PRIMARY KEY, parent int REFERENCES comments ON DELETE CASCADE, author int REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE events (id int, region int, who int REFERENCES customers ON DELETE CASCADE ON UPDATE CASCADE, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
CREATE TABLE events_1 (who int, region int NOT NULL, id int NOT NULL);
ALTER TABLE events ATTACH PARTITION events_1 DEFAULT;
CREATE TABLE archive (id int NOT NULL UNIQUE, region int, who int);

INSERT INTO customers SELECT n, 'c' || n, n FROM generate_series(0, 60) n;
UPDATE customers SET referrer = id / 2 WHERE id > 1;
INSERT INTO orders (total, buyer, payer) SELECT n, n % 61, n * 7 % 61 FROM generate_series(1, 120) n;
INSERT INTO lines SELECT n, place, 'l' FROM generate_series(1, 120) n, generate_series(1, n % 3) place;
INSERT INTO friends SELECT n, (n + step) % 61 FROM generate_series(0, 60) n, unnest('{0,1,11}'::int[]) step;
INSERT INTO comments SELECT n, nullif(n - 1, n / 10 * 10 - 1) * nullif(sign(n - 1), 0), n % 61 FROM generate_series(1, 90) n;
INSERT INTO events SELECT n, n % 2, n % 61 FROM generate_series(1, 90) n;
