SELECT 'info', s.schema, quote_ident(e.extname),
       format('Extension %I is in schema public, where its names mix with the application''s and every role can use them.', e.extname),
       CASE WHEN e.extrelocatable
            THEN format(E'-- Its users then need USAGE on that schema, and it on their search_path.\nCREATE SCHEMA IF NOT EXISTS extensions;\nALTER EXTENSION %I SET SCHEMA extensions;', e.extname)
            ELSE '-- It cannot be moved. Name another schema when you next install it.' END,
       0, NULL
FROM pg_extension e
JOIN user_schemas s ON s.oid = e.extnamespace
WHERE s.schema = 'public'
