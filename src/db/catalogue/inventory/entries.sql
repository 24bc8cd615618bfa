-- Grants are given as changes to those that an object starts with, so that their order and history do not
-- show.
grant_entry AS NOT MATERIALIZED (
    SELECT s.classid, s.oid, held.part_kind, held.part, 'grants'::text, (
        SELECT string_agg(line, E'\n' ORDER BY line COLLATE "C") FROM (
            SELECT concat_ws(' ', format(CASE WHEN is_added THEN 'GRANT %s TO' ELSE 'REVOKE %s FROM' END,
                                         string_agg(privilege_type, ', ' ORDER BY privilege_type COLLATE "C")),
                             coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END,
                             'GRANTED BY ' || nullif(grantor, s.owner)::regrole) AS line
            FROM (SELECT grantor, grantee, privilege_type, is_grantable, bool_and(is_now) AS is_added
                  FROM (VALUES (true, held.acl), (false, held.first_acl)) state (is_now, acl), aclexplode(nullif(state.acl, '{}'))
                  WHERE privilege_type <> 'MAINTAIN' OR (SELECT version FROM oldest) >= 17
                  GROUP BY 1, 2, 3, 4 HAVING bool_and(is_now) = bool_or(is_now)) change
            GROUP BY is_added, grantor, grantee, is_grantable) each_line)
    FROM subject s, LATERAL (
        SELECT NULL::text, NULL::text, s.acl, s.first_acl WHERE s.acl IS NOT NULL
        UNION ALL
        SELECT 'column', quote_ident(attname), attacl,
               (SELECT initprivs FROM pg_init_privs WHERE objoid = s.oid AND classoid = s.classid AND objsubid = attnum AND NOT s.is_own)
        FROM pg_attribute WHERE attrelid = s.oid AND s.relkind IS NOT NULL AND attacl IS NOT NULL AND NOT attisdropped) held (part_kind, part, acl, first_acl)
    WHERE s.gap IS NULL
),
-- Each row is one fact about a subject, or about a part of it. A model is later written as SQL by `ddl`. The
-- fence keeps the planner from printing each definition again for every test on it.
entry AS NOT MATERIALIZED (
    SELECT *, aspect = 'options' AND definition = '[hidden]' AS is_withheld,
           aspect !~ '^(comment|label)' AND strpos(definition, '[hidden]') > 0 AS has_hidden,
           EXISTS (TABLE locked) AND aspect !~ '^(comment|label)' AND strpos(definition, '[locked]') > 0 AS is_locked
    FROM (
        SELECT 'pg_class'::regclass::oid, * FROM relation_entry
        UNION ALL TABLE grant_entry
        UNION ALL SELECT classid, oid, NULL, NULL, 'definition', definition FROM other_definition
        UNION ALL SELECT 'pg_proc'::regclass, oid, NULL, NULL, 'definition', model ->> 'definition' FROM routine_model
        UNION ALL SELECT 'pg_type'::regclass, oid, NULL, NULL, 'type model', model::text FROM type_model
        UNION ALL
        SELECT w.classid, w.oid, NULL, NULL, e.* FROM wanted w, LATERAL (
            SELECT 'sequence model', model::text FROM sequence_model WHERE oid = w.oid AND w.relkind = 'S'
            UNION ALL SELECT 'options', options FROM mapping_options WHERE oid = w.oid AND w.classid = 'pg_user_mapping'::regclass
            UNION ALL SELECT 'owner', {stated_owner(w.owner)} WHERE w.classid <> 'pg_default_acl'::regclass
            UNION ALL SELECT 'comment', description FROM pg_description WHERE objoid = w.oid AND classoid = w.classid AND objsubid = 0
            UNION ALL SELECT 'label of ' || provider, label FROM pg_seclabel WHERE objoid = w.oid AND classoid = w.classid AND objsubid = 0
            UNION ALL SELECT 'settings', {extensions_clause(w.classid, w.oid)}) e
        OFFSET 0) each_entry (classid, oid, part_kind, part, aspect, definition)
    WHERE definition IS NOT NULL
)
