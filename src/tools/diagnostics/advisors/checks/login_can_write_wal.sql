-- Only info: every database starts out this way, and most hosted ones cannot change it.
SELECT 'info', NULL, quote_ident(session_user),
       format('This server''s login %I can call pg_logical_emit_message, as every role can by default. It changes no data, but writes WAL even when read-only.', session_user),
       E'-- Needs a superuser. Grant EXECUTE to any change-data-capture role that uses it.\n' || revoke_sql,
       0, NULL
FROM login_escapes
WHERE kind = 'wal'
