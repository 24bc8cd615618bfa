-- Reads what an object has beside its definition, and so may lose when it is created again. This is a part of facts.sql.
-- The subjects are what the script names, and the views that it may have to drop.
subject AS MATERIALIZED (
    SELECT 'pg_class'::regclass::oid AS classid, oid, relowner AS owner,
           coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)) AS acl,
           reloptions || CASE WHEN relrowsecurity THEN '{row level security=true}'::text[] END
                      || CASE WHEN relforcerowsecurity THEN '{forced row level security=true}'::text[] END AS options
    FROM near WHERE oid IN (TABLE named) OR relkind IN ('v', 'm')
    UNION ALL
    -- The value of a setting may be a secret, and only its presence matters.
    SELECT 'pg_proc'::regclass, oid, proowner, coalesce(proacl, acldefault('f', proowner)),
           ARRAY(SELECT 'SET ' || lower(split_part(setting, '=', 1)) || '=true' FROM unnest(proconfig) setting)
           || array_remove(ARRAY[CASE WHEN prosecdef THEN 'SECURITY DEFINER=true' END, CASE WHEN proisstrict THEN 'STRICT=true' END,
                                 CASE WHEN proleakproof THEN 'LEAKPROOF=true' END,
                                 CASE provolatile WHEN 'i' THEN 'volatility=immutable' WHEN 's' THEN 'volatility=stable' END,
                                 CASE proparallel WHEN 's' THEN 'PARALLEL=safe' WHEN 'r' THEN 'PARALLEL=restricted' END,
                                 CASE WHEN procost NOT IN (1, 100) THEN 'COST=' || procost END,
                                 CASE WHEN prorows NOT IN (0, 1000) THEN 'ROWS=' || prorows END], NULL)
    FROM routine WHERE oid IN (SELECT oid FROM named_routine) AND oid > 16383
    UNION ALL
    SELECT tableoid, oid, typowner, coalesce(typacl, acldefault('T', typowner)), NULL
    FROM pg_type WHERE oid = ANY (ARRAY(SELECT oid FROM named_type WHERE oid > 16383))
    UNION ALL
    SELECT tableoid, oid, nspowner, coalesce(nspacl, acldefault('n', nspowner)), NULL FROM pg_namespace WHERE nspname IN (TABLE word)
),
property AS MATERIALIZED (
    SELECT classid, oid, 0 AS attnum, to_json('Owner'::text) AS property, pg_get_userbyid(owner)::text AS value FROM subject
    UNION ALL
    SELECT classid, oid, attnum,
           json_build_object('Grant', json_build_array(CASE WHEN grantee <> 0 THEN pg_get_userbyid(grantee) END, privilege_type)),
           CASE WHEN bool_or(is_grantable) THEN ' WITH GRANT OPTION' ELSE '' END
    FROM subject, LATERAL (SELECT 0 AS attnum, acl AS list
                           UNION ALL SELECT attnum, attacl FROM pg_attribute
                                     WHERE classid = 'pg_class'::regclass AND attrelid = subject.oid AND attnum > 0 AND NOT attisdropped) each_list,
         aclexplode(nullif(list, '{}'))
    WHERE grantee <> owner
    GROUP BY classid, oid, attnum, grantee, privilege_type
    UNION ALL
    SELECT classid, oid, 0, json_build_object('Option', split_part(setting, '=', 1)), lower(split_part(setting, '=', 2))
    FROM subject, unnest(options) setting
    UNION ALL
    SELECT classid, oid, objsubid, to_json('Comment'::text), ''
    -- OFFSET 0 is a planner fence, which keeps the planner from reading all of pg_description.
    FROM subject, LATERAL (SELECT objsubid FROM pg_description WHERE classoid = classid AND objoid = subject.oid OFFSET 0) d
    UNION ALL
    SELECT p.tableoid, p.oid, 0, json_build_object('Option', name), value
    FROM pg_policy p, LATERAL (VALUES
        ('AS RESTRICTIVE', CASE WHEN NOT polpermissive THEN 'true' END),
        ('FOR', CASE polcmd WHEN 'r' THEN 'select' WHEN 'a' THEN 'insert' WHEN 'w' THEN 'update' WHEN 'd' THEN 'delete' END),
        ('TO', (SELECT string_agg(pg_get_userbyid(role), ', ' ORDER BY pg_get_userbyid(role)) FROM unnest(polroles) role WHERE role <> 0)),
        ('WITH CHECK', CASE WHEN polwithcheck IS NOT NULL THEN 'true' END)) clause (name, value)
    WHERE polname IN (TABLE word) AND polrelid IN (TABLE named) AND value IS NOT NULL
    UNION ALL
    SELECT 'pg_trigger'::regclass, oid, 0, json_build_object('Option', 'firing'),
           CASE tgenabled WHEN 'D' THEN 'disabled' WHEN 'A' THEN 'always' ELSE 'replica' END
    FROM own_trigger WHERE tgenabled <> 'O' AND tgname IN (TABLE word)
)
