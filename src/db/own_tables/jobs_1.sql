-- One login's jobs: writes that go on after their call.
CREATE {unlogged} TABLE {table} (
    id         bigint PRIMARY KEY,
    caller     text NOT NULL,
    owner      text NOT NULL,
    -- running, done, failed or cancelled.
    state      text NOT NULL DEFAULT 'running',
    -- The SQL as it is shown, with its secrets masked.
    sql        text NOT NULL,
    -- The tool and arguments of the call. They are removed once the job is done.
    call       jsonb,
    started_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    -- When something last worked on it.
    seen_at    timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    rows       bigint NOT NULL DEFAULT 0,
    -- For a job in batches: its key, and how far it has come. It is changed in each batch's transaction.
    batches    jsonb,
    -- For any other job: the first transaction id and the time that its statement can have had.
    horizon    jsonb,
    -- What it is waiting for, or how it ended.
    message    text
)
