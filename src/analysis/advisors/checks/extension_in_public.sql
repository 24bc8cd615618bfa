SELECT 'info', s.schema, quote_ident(e.extname),
       format('Extension %I is in schema public, where its names mix with the application''s.', e.extname),
       CASE WHEN e.extrelocatable
            THEN format(E'CREATE SCHEMA IF NOT EXISTS extensions;\nALTER EXTENSION %I SET SCHEMA extensions;', e.extname) END,
       0, NULL,
       CASE WHEN e.extrelocatable
            THEN 'Queries and functions would stop finding its functions, types and operators, or find others. First put the new schema on their search_path, grant USAGE on it, and change names that start with public.'
            ELSE 'It cannot be moved. Name another schema when you next install it.' END
FROM pg_extension e
JOIN user_schemas s ON s.oid = e.extnamespace
WHERE s.schema = 'public'
