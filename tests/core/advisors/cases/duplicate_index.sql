CREATE TABLE differs (a int, b int, c int, d int, e int, f int, t text);
CREATE INDEX ON differs (a, b);
CREATE INDEX ON differs (b, a);
CREATE INDEX ON differs (a, b DESC);
CREATE INDEX ON differs USING hash (a);
CREATE INDEX ON differs (a) WHERE b > 0;
CREATE INDEX ON differs (a) WHERE b > 1;
CREATE INDEX ON differs (a) INCLUDE (c);
CREATE UNIQUE INDEX ON differs (d);
CREATE UNIQUE INDEX ON differs (d, a);
CREATE INDEX ON differs USING brin (e);
CREATE INDEX ON differs USING brin (e, a);
CREATE INDEX ON differs (f);
CREATE INDEX ON differs (f NULLS FIRST);
CREATE INDEX ON differs (t);
CREATE INDEX ON differs (t text_pattern_ops);
CREATE INDEX ON differs (t COLLATE "POSIX");
CREATE INDEX ON differs (lower(t));
CREATE INDEX ON differs (upper(t));
CREATE INDEX ON differs ((a + 1), lower(t));
CREATE INDEX ON differs ((a + 1), upper(t));
-- provoke
CREATE TABLE "Line Item" (id int, a int, b int, c int, d int, t text);
CREATE UNIQUE INDEX older_than_key ON "Line Item" (id);
ALTER TABLE "Line Item" ADD PRIMARY KEY (id);
ALTER TABLE "Line Item" ADD CONSTRAINT also_unique UNIQUE (id);
CREATE INDEX kept_a ON "Line Item" (a);
CREATE INDEX "Twin" ON "Line Item" (a);
CREATE INDEX backwards ON "Line Item" (a DESC);
CREATE INDEX prefix ON "Line Item" (b);
CREATE INDEX kept_b ON "Line Item" (b, c);
CREATE INDEX covered ON "Line Item" (c);
CREATE INDEX kept_c ON "Line Item" (c) INCLUDE (a);
CREATE UNIQUE INDEX weaker ON "Line Item" (d);
CREATE UNIQUE INDEX kept_d ON "Line Item" (d) NULLS NOT DISTINCT;
CREATE INDEX kept_t ON "Line Item" (lower(t)) WHERE a > 0;
CREATE INDEX expression ON "Line Item" (LOWER( t )) WHERE (a>0);
CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
CREATE INDEX kept_day ON events (day);
CREATE INDEX partitioned ON events (day);
CREATE TABLE spelled (v varchar, n int);
CREATE UNIQUE INDEX first_unique ON spelled (n);
CREATE UNIQUE INDEX second_unique ON spelled (n);
CREATE INDEX longer ON spelled (lower(v), upper(v));
CREATE INDEX shorter ON spelled (lower(v::text));
CREATE INDEX listed ON spelled (v) WHERE n IN (1, 2);
CREATE INDEX listed_again ON spelled (v)  WHERE n IN (1,   2);
-- decide warning "Shop".older_than_key
-- decide warning "Shop".also_unique
-- expect warning "Shop"."Twin"
-- expect warning "Shop".backwards
-- expect info "Shop".prefix
-- expect warning "Shop".covered
-- decide warning "Shop".weaker
-- expect warning "Shop".expression
-- expect warning "Shop".partitioned
-- expect warning "Shop".second_unique
-- expect info "Shop".shorter
-- expect warning "Shop".listed_again
-- probe
INSERT INTO "Line Item" (id, d) VALUES (1, 1);
INSERT INTO "Line Item" (id, d) VALUES (1, 2) ON CONFLICT ON CONSTRAINT also_unique DO NOTHING;
INSERT INTO "Line Item" (id, d) VALUES (2, 1) ON CONFLICT (d) DO NOTHING;
SELECT pg_temp.refusal('INSERT INTO "Line Item" (id, d) VALUES (1, 3)');
SELECT pg_temp.refusal('INSERT INTO "Line Item" (id, d) VALUES (3, 1)');
-- afterwards
SELECT count(*) = 6 FROM pg_class WHERE starts_with(relname, 'kept_');
