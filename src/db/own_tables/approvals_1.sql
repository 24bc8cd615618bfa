-- One row for each form that was answered. The row `start` says since when the table has them all.
CREATE {unlogged} TABLE {table} (
    id          text PRIMARY KEY,
    answer      text NOT NULL,
    answered_by text,
    answered_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp()
);
INSERT INTO {table} (id, answer) VALUES ('start', 'made')
