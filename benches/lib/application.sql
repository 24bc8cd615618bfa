-- Makes the tables of large-schema.mjs like those of a real application: up to 60 columns, about 350
-- keys with most of their indexes, an enum, checks, 35 views, and rows in half of the tables.
CREATE TYPE stage AS ENUM ('draft', 'open', 'overdue', 'closed');
DO $$
DECLARE
  kinds text[] := ARRAY['text', 'integer DEFAULT 0', 'timestamptz', 'varchar(80)', 'numeric(12, 2)',
                        'boolean NOT NULL DEFAULT false', 'jsonb', 'stage DEFAULT ''open''', 'uuid', 'date'];
  topics text[] := ARRAY['external', 'billing', 'shipping', 'legal', 'last'];
  facts text[] := ARRAY['note', 'count', 'seen_at', 'code', 'total', 'flag', 'settings', 'stage', 'reference', 'due_on'];
  t record;
  key record;
BEGIN
  FOR t IN SELECT oid::regclass AS name, relname, row_number() OVER (ORDER BY oid) AS n
           FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> 'tenant'
           ORDER BY oid LOOP
    FOR c IN 0 .. CASE WHEN t.n % 15 = 1 THEN 49 ELSE t.n * 7 % 16 END LOOP
      EXECUTE format('ALTER TABLE %s ADD %I %s', t.name, topics[1 + c / 10] || '_' || facts[1 + c % 10], kinds[1 + c % 10]);
    END LOOP;
    EXECUTE format('ALTER TABLE %s ADD CHECK (amount >= 0)', t.name);
    -- A table's parents are older, and so have their rows already.
    IF t.n = 1 THEN
      INSERT INTO tenant SELECT n, 'Tenant ' || n FROM generate_series(1, 20) n;
    END IF;
    IF t.n <= 75 THEN
      SELECT string_agg(', ' || quote_ident(attname), '') AS names, repeat(', 1 + n % 20', count(*)::int) AS ids INTO key
      FROM pg_attribute WHERE attrelid = t.name AND attname LIKE '%\_id';
      EXECUTE format('INSERT INTO %s (id, title, amount%s) SELECT n, ''Item '' || n %% 40, n%s FROM generate_series(1, %s) n',
                     t.name, key.names, key.ids, CASE WHEN t.n % 15 = 1 THEN 20000 ELSE 20 + t.n * 9 END);
    END IF;
    IF t.n % 3 > 0 THEN
      EXECUTE format('ALTER TABLE %s ADD created_by bigint REFERENCES account', t.name);
    END IF;
    IF t.n % 4 = 3 AND t.n < 140 THEN
      EXECUTE format('CREATE VIEW %I AS SELECT * FROM %s WHERE is_active', 'active_' || t.relname, t.name);
    END IF;
  END LOOP;
  FOR key IN SELECT conrelid::regclass AS name, attname, row_number() OVER (ORDER BY k.oid) AS n FROM pg_constraint k
             JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] WHERE contype = 'f' LOOP
    CONTINUE WHEN key.n % 5 = 0;
    EXECUTE format('CREATE INDEX ON %s (%I)', key.name, key.attname);
  END LOOP;
END $$;
