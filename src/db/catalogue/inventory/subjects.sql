-- Each object in `chosen`, with its kind and name, and the `gap` that keeps the login from reading it. One
-- that is not `is_own` belongs to Postgres or to an extension.
subject AS MATERIALIZED (
    SELECT o.classid, o.oid, o.owner, o.acl, origin.is_own, c.relkind,
           coalesce(CASE WHEN NOT origin.is_own THEN (SELECT initprivs FROM pg_init_privs
                                                      WHERE objoid = o.oid AND classoid = o.classid AND objsubid = 0) END,
                    acldefault(o.acl_type::"char", o.owner)) AS first_acl,
           CASE o.classid
               WHEN 'pg_class'::regclass THEN CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence'
                                                             WHEN 'f' THEN 'foreign table' ELSE 'table' END
               WHEN 'pg_type'::regclass THEN (SELECT CASE typtype WHEN 'd' THEN 'domain' ELSE 'type' END FROM pg_type WHERE oid = o.oid)
               WHEN 'pg_default_acl'::regclass THEN 'default privileges'
               ELSE (pg_identify_object(o.classid, o.oid, 0)).type END AS kind,
           CASE o.classid
               WHEN 'pg_class'::regclass THEN o.namespace::regnamespace || '.' || quote_ident(c.relname)
               WHEN 'pg_proc'::regclass THEN (SELECT format('%s.%I(%s)', o.namespace::regnamespace, proname, oidvectortypes(proargtypes))
                                              FROM pg_proc WHERE oid = o.oid)
               -- Postgres's own name for a transform differs between versions.
               WHEN 'pg_transform'::regclass THEN (SELECT format('for %s language %I', trftype::regtype, (SELECT lanname FROM pg_language WHERE oid = trflang))
                                                   FROM pg_transform WHERE oid = o.oid)
               ELSE (pg_identify_object(o.classid, o.oid, 0)).identity END AS name,
           -- What is readable follows the rules of the other tools.
           CASE WHEN NOT origin.is_own OR o.classid IN ('pg_namespace'::regclass, 'pg_default_acl'::regclass) THEN NULL
                WHEN NOT has_schema_privilege(o.namespace, 'USAGE') THEN 'unreadable'
                WHEN o.classid = 'pg_proc'::regclass
                    THEN CASE WHEN (SELECT true FROM visible_routine WHERE oid = o.oid) IS NULL THEN 'unreadable' END
                WHEN c.relkind IS NULL OR has_table_privilege(o.oid, 'SELECT') THEN NULL
                WHEN c.relkind = 'S' THEN CASE WHEN NOT has_sequence_privilege(o.oid, 'USAGE') AND NOT EXISTS (
                    SELECT FROM pg_depend WHERE classid = o.classid AND objid = o.oid AND refclassid = o.classid AND deptype IN ('a', 'i')
                                            AND has_column_privilege(refobjid, refobjsubid::int2, 'SELECT')) THEN 'unreadable' END
                WHEN NOT has_any_column_privilege(o.oid, 'SELECT') THEN 'unreadable'
                WHEN (SELECT bool_or(NOT has_column_privilege(attrelid, attnum, 'SELECT')) FROM pg_attribute
                      WHERE attrelid = o.oid AND attnum > 0 AND NOT attisdropped) THEN 'columns' END AS gap
    FROM chosen o
    -- The fence keeps the planner from reading all of pg_class for one page of objects.
    LEFT JOIN LATERAL (SELECT relkind, relname FROM pg_class WHERE oid = o.oid AND o.classid = 'pg_class'::regclass OFFSET 0) c ON true,
    LATERAL (SELECT (o.oid >= 16384 OR o.oid = 2200) AND bool_or(deptype = 'e') IS NOT TRUE
                    AND (o.namespace IS DISTINCT FROM 'pg_catalog'::regnamespace OR o.classid = 'pg_default_acl'::regclass) AS is_own,
                    -- Some objects come with another, as a range's constructors do. An identity's sequence is
                    -- still listed, since it has parameters of its own.
                    bool_or(deptype = 'i' AND o.classid <> 'pg_class'::regclass) AS is_implied
             FROM pg_depend WHERE classid = o.classid AND objid = o.oid AND objsubid = 0) origin
    WHERE origin.is_implied IS NOT TRUE
),
wanted AS MATERIALIZED (SELECT * FROM subject WHERE is_own AND gap IS NULL),
-- $1 is the older of the two servers' major versions. What that one lacks is left out on both.
oldest (version) AS MATERIALIZED (SELECT $1::int4),
