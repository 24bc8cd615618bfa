-- Defines `search_path`: the schemas in which the login's queries find a bare name, each with its
-- `place`. Our own statements run under a fixed path, so this reads the setting as it was when the
-- session began.
search_path AS MATERIALIZED (
    SELECT n.oid, coalesce(min(entry.place), 0) AS place
    FROM pg_namespace n
    LEFT JOIN (SELECT coalesce(replace(part[1], '""', '"'), lower(part[2] COLLATE "C")) AS name, place
               FROM pg_settings,
                    regexp_matches(reset_val, '"((?:[^"]|"")*)"|([^,[:space:]]+)', 'g') WITH ORDINALITY AS m(part, place)
               WHERE name = 'search_path') entry
           ON n.nspname = CASE entry.name WHEN '$user' THEN current_user ELSE entry.name::name END
    WHERE (entry.place IS NOT NULL OR n.nspname = 'pg_catalog') AND has_schema_privilege(n.oid, 'USAGE')
    GROUP BY n.oid
)
