-- One row for each form that was answered, and for each request by link. The row `start` says since when the
-- table has them all.
CREATE {unlogged} TABLE {table} (
    id          text PRIMARY KEY,
    -- A request by link is `waiting`, then `approved` or `declined`, and `accepted` once its call has been let through.
    answer      text NOT NULL,
    answered_by text,
    answered_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    -- This is a digest of the call, until the call has been told the answer.
    call        text UNIQUE,
    link        text,
    -- This is what the page shows, encrypted.
    details     text,
    -- This shows that the server wrote the approval, and not someone who can write to this table.
    signature   text
);
INSERT INTO {table} (id, answer) VALUES ('start', 'made')
