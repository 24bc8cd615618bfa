CREATE TABLE {schema}.migrations (
    version         bigint PRIMARY KEY,
    name            text NOT NULL,
    applied_at      timestamptz NOT NULL DEFAULT now(),
    statement_count integer NOT NULL DEFAULT 0,
    checksum        text,
    applied_by      text,
    CONSTRAINT migrations_applied_once UNIQUE (name, checksum)
)
