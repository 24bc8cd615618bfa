-- A case is a line. It may end in the versions that it is for, and in how its last statement comes out.
ALTER TABLE plain ADD COLUMN x int
ALTER TABLE plain ADD x int DEFAULT 1
ALTER TABLE plain ADD x int NOT NULL DEFAULT 1
ALTER TABLE plain ADD x timestamptz NOT NULL DEFAULT now()
ALTER TABLE plain ADD x timestamptz DEFAULT CURRENT_TIMESTAMP(3)
ALTER TABLE plain ADD x timestamptz DEFAULT clock_timestamp()
ALTER TABLE plain ADD x uuid DEFAULT gen_random_uuid()
ALTER TABLE plain ADD x text DEFAULT md5(random()::text)
ALTER TABLE plain ADD x text DEFAULT 'random()' COLLATE "C"
ALTER TABLE plain ADD x int DEFAULT nextval('counter')
ALTER TABLE plain ADD x int DEFAULT coalesce(fixed(), 2)
ALTER TABLE plain ADD x int DEFAULT careless() -- unknown
ALTER TABLE plain ADD x int DEFAULT inlined()
ALTER TABLE plain ADD x bigserial
ALTER TABLE plain ADD x int GENERATED ALWAYS AS IDENTITY
ALTER TABLE plain ADD x int GENERATED ALWAYS AS (id + 1) STORED
ALTER TABLE plain ADD x int GENERATED ALWAYS AS (id + 1) VIRTUAL -- from 18
ALTER TABLE plain ADD x int GENERATED ALWAYS AS (id + 1) NOT NULL -- from 18
ALTER TABLE plain ADD x int GENERATED ALWAYS AS (id + 1) VIRTUAL -- before 18 fails
ALTER TABLE plain ADD x positive
ALTER TABLE plain ADD x positive[]
ALTER TABLE plain ADD x label
ALTER TABLE plain ADD x lucky
ALTER TABLE plain ADD x mood DEFAULT 'sad'
ALTER TABLE plain ADD x int CHECK (x > 0)
ALTER TABLE plain ADD x int UNIQUE
ALTER TABLE plain ADD x serial PRIMARY KEY
ALTER TABLE plain ADD x int REFERENCES customers
ALTER TABLE plain ADD x int DEFAULT 2000 REFERENCES customers (id)
ALTER TABLE plain ADD x int NOT NULL -- fails
ALTER TABLE plain ADD id int -- fails
ALTER TABLE plain ADD x nonesuch -- fails
ALTER TABLE plain ADD COLUMN IF NOT EXISTS id int DEFAULT random()
ALTER TABLE IF EXISTS nonesuch ADD x int
ALTER TABLE nonesuch ADD x int -- fails
ALTER TABLE events ADD x float8 DEFAULT random()
ALTER TABLE events ADD x int REFERENCES customers
ALTER TABLE events_1 ADD x int -- fails
ALTER TABLE animals ADD x int CHECK (x > 0)
ALTER TABLE animals ADD x int REFERENCES customers
ALTER TABLE ONLY animals ADD x int -- fails
ALTER TABLE plain DROP COLUMN v
ALTER TABLE plain DROP COLUMN IF EXISTS nonesuch
ALTER TABLE plain DROP COLUMN n CASCADE
ALTER TABLE orders DROP customer_id
ALTER TABLE customers DROP name -- fails
ALTER TABLE customers DROP name CASCADE
ALTER TABLE customers DROP code CASCADE
ALTER TABLE events DROP kind
ALTER TABLE events DROP day -- fails
ALTER TABLE animals DROP name
ALTER TABLE ONLY animals DROP name
ALTER TABLE dogs DROP name -- fails
ALTER TABLE plain RENAME v TO w
ALTER TABLE events RENAME COLUMN kind TO sort
ALTER TABLE plain ALTER id SET DEFAULT random()
ALTER TABLE animals ALTER id DROP DEFAULT
ALTER TABLE ONLY animals ALTER id SET DEFAULT 1
ALTER TABLE plain ALTER id SET NOT NULL
ALTER TABLE plain ALTER n SET NOT NULL
ALTER TABLE plain ALTER amount SET NOT NULL
ALTER TABLE plain ALTER checked SET NOT NULL
ALTER TABLE orders ALTER proved SET NOT NULL
ALTER TABLE orders ALTER loose SET NOT NULL
ALTER TABLE orders ALTER proved SET NOT NULL, DROP CONSTRAINT orders_proved_check
ALTER TABLE events ALTER n SET NOT NULL
ALTER TABLE events ALTER id SET NOT NULL
ALTER TABLE animals ALTER name SET NOT NULL
ALTER TABLE plain ALTER n DROP NOT NULL
ALTER TABLE events ALTER id DROP NOT NULL
ALTER TABLE animals ALTER id DROP NOT NULL
ALTER TABLE orders ALTER id DROP NOT NULL -- fails
ALTER TABLE plain ALTER id SET STATISTICS 500
ALTER TABLE events ALTER id SET STATISTICS 500
ALTER TABLE animals ALTER id SET (n_distinct = 5)
ALTER TABLE plain ALTER id RESET (n_distinct)
ALTER TABLE animals ALTER name SET STORAGE EXTERNAL
ALTER TABLE animals ALTER name SET COMPRESSION pglz -- from 14
ALTER TABLE plain ALTER n ADD GENERATED ALWAYS AS IDENTITY
ALTER TABLE events ALTER id ADD GENERATED ALWAYS AS IDENTITY
ALTER TABLE plain ALTER serial_no SET GENERATED ALWAYS
ALTER TABLE plain ALTER serial_no SET INCREMENT BY 2
ALTER TABLE plain ALTER serial_no RESTART WITH 5000
ALTER TABLE plain ALTER serial_no DROP IDENTITY
ALTER TABLE plain ALTER twice DROP EXPRESSION
ALTER TABLE plain ALTER twice SET EXPRESSION AS (n * 3) -- from 17
ALTER TABLE plain ALTER id TYPE bigint
ALTER TABLE plain ALTER id TYPE int4
ALTER TABLE plain ALTER id TYPE oid
ALTER TABLE plain ALTER id TYPE text
ALTER TABLE plain ALTER id TYPE positive
ALTER TABLE plain ALTER id TYPE int USING id + 0
ALTER TABLE plain ALTER amount TYPE integer
ALTER TABLE plain ALTER amount TYPE positive
ALTER TABLE plain ALTER v SET DATA TYPE character varying(20)
ALTER TABLE plain ALTER v TYPE varchar(5)
ALTER TABLE plain ALTER v TYPE varchar
ALTER TABLE plain ALTER v TYPE text
ALTER TABLE plain ALTER v TYPE text USING v::text
ALTER TABLE plain ALTER v TYPE varchar(20) USING (v::varchar(20))
ALTER TABLE plain ALTER v TYPE varchar(20) USING v::text
ALTER TABLE plain ALTER v TYPE text USING trim(v)
ALTER TABLE plain ALTER v TYPE label
ALTER TABLE plain ALTER v TYPE int -- fails
ALTER TABLE plain ALTER v TYPE int USING CAST(v AS int)
ALTER TABLE plain ALTER named TYPE text
ALTER TABLE plain ALTER named TYPE varchar(40)
ALTER TABLE plain ALTER t TYPE varchar
ALTER TABLE plain ALTER t TYPE varchar(100)
ALTER TABLE plain ALTER t TYPE bpchar
ALTER TABLE plain ALTER t TYPE text COLLATE "C"
ALTER TABLE plain ALTER c TYPE char(10)
ALTER TABLE plain ALTER c TYPE text
ALTER TABLE plain ALTER num TYPE numeric(12, 2)
ALTER TABLE plain ALTER num TYPE decimal(12, 3)
ALTER TABLE plain ALTER num TYPE numeric(7, 2)
ALTER TABLE plain ALTER num TYPE numeric
ALTER TABLE plain ALTER num TYPE double precision
ALTER TABLE plain ALTER at TYPE timestamp(5)
ALTER TABLE plain ALTER at TYPE timestamp(1)
ALTER TABLE plain ALTER at TYPE date
SET timezone = 'UTC'; ALTER TABLE plain ALTER at TYPE timestamptz
SET TIME ZONE 'UTC'; ALTER TABLE plain ALTER at TYPE timestamp(3) with time zone
SET LOCAL TIME ZONE 'Europe/Paris'; ALTER TABLE plain ALTER at TYPE timestamptz
SET timezone TO 'Etc/UTC'; ALTER TABLE orders ALTER placed TYPE timestamptz
ALTER TABLE plain ALTER span TYPE interval(6)
ALTER TABLE plain ALTER span TYPE interval day
ALTER TABLE plain ALTER span TYPE interval day to second
ALTER TABLE plain ALTER bits TYPE bit varying(8)
ALTER TABLE plain ALTER net TYPE inet
ALTER TABLE plain ALTER doc TYPE jsonb
ALTER TABLE plain ALTER tags TYPE varchar(9)[]
ALTER TABLE plain ALTER tags TYPE varchar[]
ALTER TABLE plain ALTER tags TYPE text[]
ALTER TABLE plain ALTER checked TYPE varchar(20)
ALTER TABLE plain ALTER lowered TYPE varchar(20)
ALTER TABLE plain ALTER sorted TYPE text
ALTER TABLE plain ALTER sorted TYPE varchar COLLATE "C"
ALTER TABLE plain ALTER n TYPE bigint -- fails
ALTER TABLE orders ALTER note TYPE text
ALTER TABLE orders ALTER customer_id TYPE bigint
ALTER TABLE orders ALTER code TYPE varchar(20)
ALTER TABLE orders ALTER total TYPE numeric -- fails
ALTER TABLE customers ALTER code TYPE text
ALTER TABLE customers ALTER code TYPE varchar(8)
ALTER TABLE customers ALTER name TYPE varchar -- fails
ALTER TABLE customers ALTER mood TYPE text
ALTER TABLE scratch ALTER owner TYPE varchar -- fails
ALTER TABLE events ALTER n TYPE bigint
ALTER TABLE events ALTER kind TYPE text
ALTER TABLE events ALTER day TYPE timestamp -- fails
ALTER TABLE animals ALTER name TYPE text
ALTER TABLE other.plain ALTER "Odd Name" TYPE varchar(9)
alter table OTHER."plain" /* both */ alter column U&"Odd\0020Name" type varchar(2), add x int
ALTER TABLE plain ADD x text COMPRESSION pglz -- from 14
ALTER TABLE plain ADD x text STORAGE EXTERNAL DEFAULT 'a' -- from 16
ALTER TABLE plain ADD x int NULL DEFAULT NULL
ALTER TABLE plain ADD x jsonb NOT NULL DEFAULT '{}'::jsonb, ADD y text[] DEFAULT ARRAY[]::text[]
ALTER TABLE plain ADD x date DEFAULT (now() AT TIME ZONE 'utc' + interval '1 day')
ALTER TABLE plain ADD x bigint DEFAULT extract(epoch FROM clock_timestamp())
ALTER TABLE plain ADD x positive NOT NULL DEFAULT 1
ALTER TABLE plain ADD x int NOT NULL DEFAULT 1 CHECK (x > 0)
ALTER TABLE plain ALTER v TYPE pg_catalog.varchar(11), ALTER t TYPE "varchar", ALTER c TYPE character(5)
ALTER TABLE plain ALTER num TYPE numeric(10)
ALTER TABLE plain ALTER twice TYPE bigint
ALTER TABLE plain ALTER serial_no TYPE bigint
ALTER TABLE regions ALTER customer_id TYPE bigint
ALTER TABLE offices ALTER region_id TYPE bigint
