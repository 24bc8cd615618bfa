-- One login's writes that can be undone. Step 0 of a write describes it, and each other row holds one
-- changed row of a table, as the text of that table's row type.
CREATE {unlogged} TABLE {table} (
    id       bigint NOT NULL,
    step     integer NOT NULL,
    -- Foreign keys lead from the rows of one wave to those of the next.
    wave     integer NOT NULL DEFAULT 0,
    -- This is the table's place in the list in `about`. A row with -1 holds the cause of a failure, if any.
    table_no integer,
    place    integer,
    -- This is the row's key, where more than one path can lead to the row.
    row_key  text,
    before   text,
    after    text,
    about    jsonb
);
CREATE INDEX ON {table} (id, step, wave);
CREATE INDEX ON {table} (id) WHERE step = 0;
CREATE UNIQUE INDEX ON {table} (id, step, table_no, row_key) WHERE row_key IS NOT NULL;

-- Runs each statement whose parent table gained rows in the last wave, until no table does. A volatile
-- function takes a fresh snapshot for each, which a statement cannot do by itself.
CREATE FUNCTION {table}(write_id bigint, step_no integer, pending integer[], parents integer[], children integer[], statements text[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    wave_no integer := (SELECT pg_catalog.max(wave) FROM {table} WHERE id = write_id AND step = step_no);
    next integer[];
    added bigint;
    total bigint := 0;
BEGIN
    WHILE pending <> '{}' AND total <= 100000 LOOP
        next := '{}';
        FOR i IN 1 .. pg_catalog.cardinality(statements) LOOP
            CONTINUE WHEN parents[i] <> ALL (pending);
            EXECUTE statements[i] USING wave_no;
            GET DIAGNOSTICS added = ROW_COUNT;
            total := total + added;
            IF added > 0 AND children[i] >= 0 THEN next := next || children[i]; END IF;
        END LOOP;
        pending := next;
        wave_no := wave_no + 1;
    END LOOP;
    IF pending <> '{}' THEN
        INSERT INTO {table} (id, step, table_no, after) VALUES (write_id, step_no, -1, 'limit');
    END IF;
    RETURN true;
EXCEPTION
    WHEN lock_not_available OR deadlock_detected OR serialization_failure THEN RAISE;
    -- The write must not fail because its rows cannot be kept.
    WHEN OTHERS THEN
        INSERT INTO {table} (id, step, table_no, after) VALUES (write_id, step_no, -1, SQLSTATE);
        RETURN true;
END $$;

-- Keeps the row that a MERGE is about to change. Before PostgreSQL 18, RETURNING cannot give it.
CREATE FUNCTION {table}(write_id bigint, step_no integer, target integer, key text, old text, deletes boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    wave_no integer := (SELECT pg_catalog.max(wave) + 1 FROM {table} WHERE id = write_id AND step = step_no);
BEGIN
    IF wave_no > 100000 THEN
        PERFORM pg_catalog.set_config('mcp.undo_is_full', 'on', true);
    END IF;
    INSERT INTO {table} (id, step, wave, table_no, place, row_key, before, after)
    VALUES (write_id, step_no, wave_no, target, wave_no, key, old, CASE WHEN NOT deletes THEN old END)
    ON CONFLICT (id, step, table_no, row_key) WHERE row_key IS NOT NULL
    DO UPDATE SET wave = excluded.wave, before = excluded.before, after = excluded.after;
    RETURN true;
END $$;
REVOKE ALL ON FUNCTION {table}(bigint, integer, integer[], integer[], integer[], text[]),
                       {table}(bigint, integer, integer, text, text, boolean) FROM PUBLIC
