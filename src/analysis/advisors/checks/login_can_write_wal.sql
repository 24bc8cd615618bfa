-- This is only info, since every database starts out this way and most hosted ones cannot change it.
SELECT 'info', NULL, quote_ident(session_user),
       format('This server''s login %I can call pg_logical_emit_message, as every role can by default. It changes no data, but writes WAL even when read-only.', session_user),
       E'-- Needs a superuser. Roles made later, such as for change data capture, need a grant of their own.\n' || revoke_sql,
       0, NULL,
       -- A login that can only read has no changes to announce.
       CASE WHEN EXISTS (
         SELECT FROM login_roles l
         WHERE l.rolsuper OR l.rolreplication OR l.rolname = 'pg_write_all_data' OR NOT l.is_login AND l.oid >= 16384
            OR l.oid IN (SELECT grantee FROM all_grants WHERE privilege <> 'SELECT')
            OR l.oid IN (SELECT relowner FROM pg_class UNION SELECT proowner FROM pg_proc))
       THEN (SELECT doubt FROM shared_login) END
FROM login_escapes
WHERE kind = 'wal'
