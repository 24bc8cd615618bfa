SELECT candidates, (SELECT count(*) FROM eligible)::int4 AS total,
       (SELECT coalesce(json_agg(relation ORDER BY is_view, pages, schema, name), '[]') FROM relation) AS relations,
       ARRAY(SELECT nspname::text FROM pg_namespace
             WHERE NOT EXISTS (TABLE eligible) AND nspname !~ '^pg_' AND has_schema_privilege(oid, 'USAGE')) AS schemas,
       getdatabaseencoding() AS encoding,
       CASE WHEN pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) = 1 AND getdatabaseencoding() <> 'SQL_ASCII'
            THEN (SELECT string_agg(chr(byte), '') FROM generate_series(128, 255) AS byte) END AS upper_half
FROM resolution
