SELECT 'info', n.nspname, quote_ident(e.extname),
       format('Extension %I is at version %s, and the server has %s.', e.extname, e.extversion, a.default_version),
       format('ALTER EXTENSION %I UPDATE;', e.extname),
       0, NULL,
       'An update can rename, remove or change what the extension provides. Read its release notes first.'
FROM pg_extension e
JOIN pg_namespace n ON n.oid = e.extnamespace
JOIN pg_available_extensions() a ON a.name = e.extname
-- A version that differs may also be newer, and then there is no path.
WHERE CASE WHEN e.extversion <> a.default_version THEN EXISTS (
  SELECT FROM pg_extension_update_paths(a.name)
  WHERE source = e.extversion AND target = a.default_version AND path IS NOT NULL) END
