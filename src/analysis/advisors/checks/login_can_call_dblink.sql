SELECT 'warning', NULL, quote_ident(session_user),
       format('Writes are off, but this server''s login %I can call dblink. With a password, a query can open a second connection and commit there.', session_user),
       E'-- Run as a superuser. Roles made later need a grant of their own.\n' || revoke_sql,
       0, NULL,
       'Views and functions that call dblink would fail for this login. ' || (SELECT doubt FROM shared_login)
FROM login_escapes
WHERE kind = 'dblink'
