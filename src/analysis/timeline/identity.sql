-- Says which database and login this is. A database that is dropped and made again has another oid.
SELECT concat_ws(' ', {system}, (SELECT oid FROM pg_database WHERE datname = current_database()),
                 quote_ident(session_user)::regrole::oid, quote_ident(current_user)::regrole::oid) AS identity
