-- This follows tables.sql, and finds the functions and comments of a listing. Texts are cut to more than is
-- shown of them, even in SQL_ASCII, where left() counts bytes.
listed_schema AS MATERIALIZED (
    SELECT oid, nspname FROM pg_namespace
    WHERE {is_user_schema(nspname)} AND has_schema_privilege(oid, 'USAGE')
      AND CASE WHEN $1::text = '[]' THEN oid NOT IN (SELECT objid FROM extension_member WHERE classid = 'pg_namespace'::regclass)
               ELSE oid IN (SELECT oid FROM asked) END
),
matching_routine AS MATERIALIZED (
    SELECT p.oid, nspname, proname, prokind, comment, score.*
    FROM listed_schema n,
         LATERAL (SELECT oid, proname, prokind,
                         (SELECT description FROM pg_description WHERE classoid = 'pg_proc'::regclass AND objoid = v.oid) AS comment
                  FROM visible_routine v WHERE pronamespace = n.oid) p,
         LATERAL (SELECT count(*) FILTER (WHERE name LIKE ANY (anywhere)) AS in_name,
                         count(*) FILTER (WHERE name LIKE ANY (anywhere) OR lower(comment COLLATE "default") LIKE ANY (anywhere)) AS in_all
                  FROM word,
                       lower((CASE WHEN has_schema THEN nspname || '.' ELSE '' END || proname) COLLATE "default") AS name) score
    WHERE $2 IS NOT NULL AND in_all > 0
      AND ($1::text <> '[]' OR p.oid NOT IN (SELECT objid FROM extension_member WHERE classid = 'pg_proc'::regclass))
),
shown_routine AS (
    SELECT place, json_build_object(
               'schema', nspname, 'name', proname,
               'kind', CASE prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END,
               'arguments', arguments, 'returns', pg_get_function_result(oid), 'comment', left(comment, 804)) AS item
    FROM (SELECT *, row_number() OVER (ORDER BY in_name DESC, in_all DESC, length(proname), nspname, proname, oid) AS place
          FROM matching_routine ORDER BY place LIMIT 25) best,
         pg_get_function_identity_arguments(oid) AS arguments
    -- A function without a list of arguments has just been dropped.
    WHERE arguments IS NOT NULL
),
-- The comments that initdb writes say nothing. A search gives those on the schemas of what it found.
schema_comment AS MATERIALIZED (
    SELECT nspname, description
    FROM listed_schema n JOIN pg_description ON classoid = 'pg_namespace'::regclass AND objoid = n.oid
    WHERE description <> 'standard public schema'
      AND ($2 IS NULL OR nspname IN (SELECT nspname FROM shown UNION SELECT nspname FROM matching_routine))
),
comments AS (
    SELECT json_build_object(
        'database', (SELECT left(nullif(shobj_description(oid, 'pg_database'), 'default administrative connection database'), 8004)
                     FROM pg_database WHERE datname = current_database()),
        'schemas', ARRAY(SELECT json_build_object('schema', nspname, 'comment', left(description, 8004))
                         FROM schema_comment ORDER BY nspname LIMIT 50),
        'schema_total', (SELECT count(*) FROM schema_comment))
)
