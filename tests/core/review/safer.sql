-- Each line builds on those before it, and has a safer sequence.
CREATE INDEX ON plain (v)
CREATE UNIQUE INDEX IF NOT EXISTS "Odd" ON other.plain (id, lower("Odd Name")) WHERE id > 0
CREATE INDEX ON events (id, lower(kind)) WHERE id > 0
CREATE INDEX by_n ON events (n)
DROP INDEX orders_note, plain_sorted
REINDEX TABLE orders
REINDEX INDEX plain_id
REFRESH MATERIALIZED VIEW totals
ALTER TABLE plain ADD CHECK (id > 0)
ALTER TABLE plain ADD CHECK (id < 9999), ADD CHECK (id = n), ALTER t SET DEFAULT ''
ALTER TABLE events ADD CONSTRAINT "Has id" CHECK (id > 0)
ALTER TABLE animals ADD CHECK (id < 99) NO INHERIT
ALTER TABLE orders ADD FOREIGN KEY (loose) REFERENCES customers ON DELETE SET NULL DEFERRABLE
ALTER TABLE events ADD FOREIGN KEY (n) REFERENCES customers -- from 18
ALTER TABLE cats ADD FOREIGN KEY (id) REFERENCES regions -- from 18
ALTER TABLE orders VALIDATE CONSTRAINT loose_check, ADD x int
ALTER TABLE plain ALTER v SET NOT NULL
ALTER TABLE events ALTER n SET NOT NULL
ALTER TABLE animals ALTER name SET NOT NULL
ALTER TABLE plain ADD NOT NULL t -- from 18
ALTER TABLE plain ADD UNIQUE (v, t) INCLUDE (c) WITH (fillfactor = 80) DEFERRABLE INITIALLY DEFERRED
ALTER TABLE plain ADD UNIQUE NULLS NOT DISTINCT (num) -- from 15
ALTER TABLE plain ADD CONSTRAINT main PRIMARY KEY (id, n)
ALTER TABLE orders ADD CONSTRAINT by_ref UNIQUE USING INDEX orders_ref, ALTER ref SET NOT NULL
CREATE UNIQUE INDEX cats_id ON cats (id)
ALTER TABLE cats ADD PRIMARY KEY USING INDEX cats_id
ALTER TABLE plain ADD token uuid NOT NULL DEFAULT gen_random_uuid() UNIQUE
ALTER TABLE animals ADD luck float8 DEFAULT random() CHECK (luck < 2)
ALTER TABLE plain ADD buyer int NOT NULL DEFAULT 1 CONSTRAINT to_buyer REFERENCES customers (id) ON DELETE CASCADE
ALTER TABLE other.plain ADD "A very long name for a column, which Postgres has to shorten" text COLLATE "C" UNIQUE CHECK (id > 0)
ALTER TABLE other.plain ADD number bigserial
ALTER TABLE events DETACH PARTITION events_2 -- from 14
CREATE TABLE pets (id int, region_id int) PARTITION BY LIST (id); CREATE TABLE pets_1 (LIKE pets); CREATE TABLE pets_2 (LIKE pets) -- first
ALTER TABLE pets ATTACH PARTITION pets_1 FOR VALUES IN (1, 2)
CREATE TABLE days (day date) PARTITION BY RANGE (day); CREATE TABLE days_1 (LIKE days) -- first
ALTER TABLE days ATTACH PARTITION days_1 FOR VALUES FROM (MINVALUE) TO ('2024-01-01')
