SELECT 'warning', NULL, quote_ident(session_user),
       format('Writes are off, but this server''s login %I can call dblink. With a password, a query can open a second connection and commit there.', session_user),
       E'-- Run as a superuser, then grant EXECUTE to the roles that need dblink.\n' || revoke_sql,
       0, NULL
FROM login_escapes
WHERE kind = 'dblink'
