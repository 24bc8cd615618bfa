-- Says which database and login this is. A database that is dropped and made again has another oid. A login that
-- may no longer see others' statements must not find them in its history, so that right counts too.
SELECT concat_ws(' ', {system}, (SELECT oid FROM pg_database WHERE datname = current_database()),
                 quote_ident(session_user)::regrole::oid, quote_ident(current_user)::regrole::oid,
                 pg_has_role('pg_read_all_stats', 'USAGE')) AS identity
