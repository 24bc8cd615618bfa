-- Fails if a query could get round the views. Unless it is confined, it can take any role that
-- the login is a member of, inherited or not, so all of those are checked.
WITH RECURSIVE reachable AS MATERIALIZED (
    SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')
),
keys AS (
    SELECT oid FROM pg_class
    WHERE relnamespace = to_regnamespace('agent_guard') AND relname = 'signing_keys'
),
-- The scoped views, what they read, and the partitions and parents that hold the same rows.
behind(oid) AS (
    SELECT objid FROM pg_depend
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace('{schema}')
      AND classid = 'pg_class'::regclass
      AND EXISTS (SELECT FROM pg_rewrite WHERE ev_class = objid)
    UNION
    SELECT next.oid FROM behind, LATERAL (
        SELECT d.refobjid FROM pg_rewrite r
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
        WHERE r.ev_class = behind.oid AND d.refclassid = 'pg_class'::regclass
        UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = behind.oid
        UNION ALL SELECT inhparent FROM pg_inherits WHERE inhrelid = behind.oid
    ) next(oid)
),
finding(text) AS (
    SELECT format('role %I is a superuser, or has BYPASSRLS, CREATEROLE or REPLICATION', rolname)
    FROM reachable WHERE rolsuper OR rolbypassrls OR rolcreaterole OR rolreplication
    UNION ALL
    SELECT format('the login is a member of %I', rolname) FROM reachable
    WHERE rolname IN ('pg_read_all_data', 'pg_write_all_data', 'pg_read_all_stats', 'pg_database_owner')
       OR rolname = ANY ({privileged})
    UNION ALL
    SELECT format('role %I owns %s', r.rolname, pg_describe_object(d.classid, d.objid, 0))
    FROM reachable r
    JOIN pg_shdepend d ON d.refclassid = 'pg_authid'::regclass AND d.refobjid = r.oid AND d.deptype = 'o'
    WHERE d.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND d.classid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_namespace'::regclass)
      -- The function that confines tenants must belong to their role.
      AND NOT (d.classid = 'pg_proc'::regclass AND d.objid IN (
          SELECT oid FROM pg_proc
          WHERE proname = concat('run_as_', r.rolname)::name AND pronamespace = to_regnamespace('agent_guard')))
    UNION ALL
    SELECT format('role %I has a grant on %s', r.rolname, keys.oid::regclass)
    FROM reachable r, keys WHERE has_any_column_privilege(r.oid, keys.oid, 'SELECT, INSERT, UPDATE')
    UNION ALL
    SELECT format('role %I can read %s, which is behind a scoped view', r.rolname, behind.oid::regclass)
    FROM reachable r, behind
    WHERE has_any_column_privilege(r.oid, behind.oid, 'SELECT')
      -- A view may read its neighbours, and the catalogues that everyone can.
      AND (SELECT NOT (relkind = 'v' AND relnamespace = to_regnamespace('{schema}'))
                  AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
           FROM pg_class WHERE oid = behind.oid)
)
SELECT text::int4
-- The fence keeps the planner from casting the constant text while it plans, which would fail for every
-- login.
FROM (SELECT concat('<<unfit:', text, '>>') FROM finding
      UNION ALL
      SELECT '<<missing:the schema in SCOPE_SCHEMA, or agent_guard.signing_keys. Run sql/scope.sql>>'
      WHERE to_regnamespace('{schema}') IS NULL OR NOT EXISTS (SELECT FROM keys)
      OFFSET 0) marked(text)
