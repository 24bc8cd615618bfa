CREATE TABLE {table} (
    version         bigint PRIMARY KEY,
    name            text NOT NULL,
    applied_at      timestamptz NOT NULL DEFAULT now(),
    statement_count integer NOT NULL DEFAULT 0
)
