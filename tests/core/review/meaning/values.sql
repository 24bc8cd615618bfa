-- What a change of type makes of the values.
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER at TYPE timestamptz
    -- changes | read as times in Asia/Tokyo | SELECT extract(epoch FROM at)::int8 FROM visit
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER at TYPE timestamptz USING at::timestamptz
    -- changes | Asia/Tokyo | SELECT extract(epoch FROM at)::int8 FROM visit
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER at TYPE timestamptz USING at + interval '0'
    -- changes | Asia/Tokyo | SELECT extract(epoch FROM at)::int8 FROM visit
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER at TYPE timestamptz USING at AT TIME ZONE 'UTC'
    -- keeps |  | SELECT extract(epoch FROM at)::int8 FROM visit
SET LOCAL TIME ZONE 'UTC'; ALTER TABLE visit ALTER at TYPE timestamptz
    -- keeps |  | SELECT extract(epoch FROM at)::int8 FROM visit
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER seen TYPE timestamp
    -- changes | become times in Asia/Tokyo | SELECT extract(epoch FROM seen)::int8 FROM visit
SET LOCAL TIME ZONE 'Asia/Tokyo'; ALTER TABLE visit ALTER day TYPE timestamptz
    -- changes | Asia/Tokyo | SELECT extract(epoch FROM day)::int8 FROM visit
ALTER TABLE visit ALTER doc TYPE jsonb
    -- changes | order of their keys | SELECT doc FROM visit

-- Whether the numbers fit a wider column.
ALTER TABLE visit ALTER id TYPE bigint; ALTER TABLE guest ALTER visit_id TYPE bigint
    -- changes | still ends at 2147483647 | SELECT seqtypid = atttypid FROM pg_sequence, pg_attribute WHERE seqrelid = 'visit_id_seq'::regclass AND attrelid = 'visit'::regclass AND attname = 'id'
ALTER TABLE visit ALTER id TYPE bigint; ALTER TABLE guest ALTER visit_id TYPE bigint; ALTER SEQUENCE visit_id_seq AS bigint
    -- keeps |  | SELECT seqtypid = atttypid FROM pg_sequence, pg_attribute WHERE seqrelid = 'visit_id_seq'::regclass AND attrelid = 'visit'::regclass AND attname = 'id'
ALTER TABLE visit ALTER number TYPE bigint
    -- keeps |  | SELECT seqtypid = atttypid FROM pg_sequence, pg_attribute WHERE seqrelid = 'visit_number_seq'::regclass AND attrelid = 'visit'::regclass AND attname = 'number'
ALTER SEQUENCE visit_id_seq AS bigint; ALTER TABLE visit ALTER id TYPE bigint
    -- changes | public.guest.visit_id refers to | INSERT INTO visit (id) VALUES (3e9); INSERT INTO guest SELECT max(id) FROM visit RETURNING 1 / 0

-- Values that are written over.
INSERT INTO visit (id) SELECT id FROM visit ON CONFLICT (id) DO UPDATE SET remark = excluded.remark
    -- loses | public.visit.remark | SELECT remark FROM visit
INSERT INTO visit (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET remark = excluded.remark
    -- loses | sets to NULL | SELECT remark FROM visit
INSERT INTO visit (id, remark) VALUES (1, NULL) ON CONFLICT (id) DO UPDATE SET (day, remark) = (visit.day, excluded.remark)
    -- loses | sets to NULL | SELECT remark FROM visit
INSERT INTO visit (id, remark) SELECT g, 'x' FROM generate_series(1, 9) g ON CONFLICT (id) DO UPDATE SET remark = excluded.remark
    -- loses | every row that matches | SELECT remark FROM visit
INSERT INTO visit (id, remark) VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET remark = excluded.remark
    -- keeps | old ones are not kept
INSERT INTO visit (id) SELECT id FROM visit ON CONFLICT (id) DO UPDATE SET remark = coalesce(excluded.remark, visit.remark)
    -- keeps |  | SELECT remark FROM visit
INSERT INTO visit (id) SELECT id FROM visit ON CONFLICT (id) DO UPDATE SET remark = 'x' WHERE visit.remark IS NULL
    -- keeps | never old ones | SELECT remark FROM visit
UPDATE visit SET remark = NULL WHERE id > 0
    -- loses | sets to NULL | SELECT remark FROM visit
UPDATE visit SET remark = DEFAULT WHERE id > 0
    -- loses | sets to NULL | SELECT remark FROM visit
UPDATE visit SET remark = 'x' WHERE 1 = 2
    -- keeps |  | SELECT remark FROM visit
UPDATE visit SET remark = 'x' WHERE true
    -- loses | Every value | SELECT remark FROM visit
UPDATE visit SET remark = other.remark FROM (SELECT 'x' AS remark) other
    -- loses | Every value | SELECT remark FROM visit
MERGE INTO visit USING parent ON parent.id = visit.id WHEN MATCHED THEN UPDATE SET remark = 'x'
    -- from 15 loses | every row that matches | SELECT remark FROM visit

-- Moves of a sequence. No rollback undoes the last of these, so they come last.
ALTER SEQUENCE visit_id_seq RESTART
    -- changes | already in use | SELECT is_called FROM visit_id_seq
DROP SEQUENCE ticket CASCADE; CREATE SEQUENCE ticket; ALTER TABLE box ALTER m SET DEFAULT nextval('ticket')
    -- changes | starts over | SELECT 'ticket'::regclass::oid
CREATE SEQUENCE x; SELECT setval('x', 5)
    -- keeps | never setval() moves
INSERT INTO parent VALUES (nextval('ticket') + 10)
    -- keeps | "verdict":"safe"
SELECT nextval('ticket')
    -- changes | nextval() moves the sequence public.ticket | SELECT last_value FROM ticket
SELECT setval(pg_get_serial_sequence('visit', 'number'), 50)
    -- changes | setval() moves | SELECT last_value FROM visit_number_seq
SELECT pg_catalog.setval('public.visit_id_seq', 1, false)
    -- changes | setval() moves the sequence public.visit_id_seq | SELECT is_called FROM visit_id_seq
SELECT * FROM over_rewinding
    -- unknown | public.rewinding calls setval() | SELECT last_value FROM visit_number_seq
