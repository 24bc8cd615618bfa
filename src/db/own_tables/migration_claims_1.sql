-- One row for each migration that has begun outside a transaction, and is not yet in the ledger.
CREATE {unlogged} TABLE {table} (
    name           text PRIMARY KEY,
    claimed_by     text NOT NULL,
    claimed_at     timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    -- The marker of the call that works on it, or NULL once that call has given it up.
    runner         text,
    -- How many statements are done, and their checksum. Settings do not count.
    done           integer NOT NULL DEFAULT 0,
    done_checksum  text NOT NULL DEFAULT '',
    -- Set while the next statement runs outside a transaction, to what done_checksum will then be.
    begun_checksum text
)
