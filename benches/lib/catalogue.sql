-- Tables of 20 columns, in three shapes that are hard on a path search and are not linked to each
-- other: a fifth refer to one hub, a hundredth have 18 keys each among themselves, and the rest
-- form one chain.
CREATE PROCEDURE build_catalogue(tables int) LANGUAGE plpgsql AS $$
DECLARE
    spokes int := tables / 5 - 1;
    dense int := tables / 100;
    plain text := (SELECT string_agg(format('column_%s int', n), ', ') FROM generate_series(1, 18) n);
BEGIN
    EXECUTE format('CREATE TABLE hub (id int PRIMARY KEY, loyalty_tier int, %s)', plain);
    EXECUTE format('CREATE TABLE chain_1 (id int PRIMARY KEY, previous int, %s)', plain);
    FOR n IN 2 .. tables - spokes - dense - 1 LOOP
        EXECUTE format('CREATE TABLE chain_%s (id int PRIMARY KEY, previous int REFERENCES chain_%s, %s)', n, n - 1, plain);
        -- One transaction could not hold all the locks.
        IF n % 100 = 0 THEN COMMIT; END IF;
    END LOOP;
    FOR n IN 1 .. spokes LOOP
        EXECUTE format('CREATE TABLE spoke_%s (id int, hub int REFERENCES hub, %s)', n, plain);
        IF n % 100 = 0 THEN COMMIT; END IF;
    END LOOP;
    FOR n IN 1 .. dense LOOP
        EXECUTE format('CREATE TABLE dense_%s (id int PRIMARY KEY, other int, %s)', n, plain);
    END LOOP;
    PERFORM setseed(0.5);
    FOR n IN 1 .. dense LOOP
        FOR key IN 1 .. 18 LOOP
            EXECUTE format('ALTER TABLE dense_%s ADD FOREIGN KEY (column_%s) REFERENCES dense_%s', n, key, 1 + floor(random() * dense));
        END LOOP;
        COMMIT;
    END LOOP;
END $$
