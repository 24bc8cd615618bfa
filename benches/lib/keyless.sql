-- Tables of 20 columns and no foreign key. Each has `id` and `organization_id`, and a column named
-- after the table before it, so that there are two keys to infer for every table.
CREATE PROCEDURE build_keyless(tables int) LANGUAGE plpgsql AS $$
DECLARE
    plain text := (SELECT string_agg(format('column_%s int', n), ', ') FROM generate_series(1, 17) n);
BEGIN
    CREATE TABLE organizations (id int PRIMARY KEY);
    FOR n IN 1 .. tables - 1 LOOP
        EXECUTE format('CREATE TABLE part%ss (id int PRIMARY KEY, organization_id int, part%s_id int, %s)', n, n - 1, plain);
        -- One transaction could not hold all the locks.
        IF n % 100 = 0 THEN COMMIT; END IF;
    END LOOP;
END $$
