-- What this database holds, who owns it, and what the role named $1 has been granted of it so far.
-- Every name is quoted for SQL, but for those of columns.
WITH reader AS (SELECT oid FROM pg_roles WHERE rolname = $1),
this_database AS (SELECT * FROM pg_database WHERE datname = current_database()),
version AS (SELECT current_setting('server_version_num')::int AS number),
extension_member AS (
  SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
),
provider_role AS (
  SELECT oid, rolname FROM pg_roles
  WHERE rolname ~ '^(supabase_(\w+_)?admin|rdsadmin|cloudsqladmin|alloydbadmin|azuresu|azure_superuser|cloud_admin|pscale_admin|_aiven|crunchy_superuser)$'
),
schema AS MATERIALIZED (
  SELECT n.oid, n.nspacl, quote_ident(n.nspname) AS name,
         CASE pg_get_userbyid(n.nspowner) WHEN 'pg_database_owner' THEN d.datdba ELSE n.nspowner END AS owner,
         n.nspname = 'public' OR NOT (
           n.nspowner IN (SELECT oid FROM provider_role)
           OR n.oid IN (SELECT objid FROM extension_member WHERE classid = 'pg_namespace'::regclass)
           -- The first holds the keys that sign tenants' tokens.
           OR n.nspname ~ '^(agent_guard|pgbouncer|supabase_\w+|pgsodium\w*|_?timescaledb_\w+|neon(_migration|_auth)?|_heroku|heroku_ext|aiven_extras|pscale_extensions|rds_tools)$'
           -- Anywhere but on Supabase, these are likely names for an application's own.
           OR n.nspname ~ '^(auth|storage|_?realtime|vault|extensions|graphql(_public)?|net|_analytics|_supavisor)$'
              AND 'supabase_admin' IN (SELECT rolname FROM provider_role)
         ) AS is_wanted,
         -- Whoever installed the server or an extension owns these, and need not ever make a table.
         n.nspname = 'public' OR n.oid IN (SELECT extnamespace FROM pg_extension) AS came_installed
  FROM pg_namespace n, this_database d
  WHERE {is_user_schema(n.nspname)}
),
relation AS MATERIALIZED (
  SELECT c.oid, c.relacl, c.relnamespace, c.relowner AS owner, s.name AS schema, s.name || '.' || quote_ident(c.relname) AS name,
         CASE c.relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind,
         {is_private(c.relname)} AS is_private,
         s.is_wanted AND NOT {is_private(c.relname)} AND e.objid IS NULL AS is_wanted
  FROM pg_class c
  JOIN schema s ON s.oid = c.relnamespace
  LEFT JOIN extension_member e ON e.classid = 'pg_class'::regclass AND e.objid = c.oid
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    -- What an extension shows to everyone need not be spared by a grant on all tables in its schema.
    AND NOT (e.objid IS NOT NULL AND has_table_privilege('public', c.oid, 'SELECT'))
),
-- `is_needed` is false where the role can do without the grant, since PUBLIC has it or nothing depends on it.
object AS (
  SELECT 0 AS place, oid, 'DATABASE' AS kind, quote_ident(datname) AS name, NULL AS schema, datdba AS owner, datacl AS acl,
         NOT has_database_privilege('public', oid, 'CONNECT') AS is_wanted, true AS is_needed, false AS is_private
  FROM this_database
  UNION ALL
  SELECT 1, oid, 'SCHEMA', name, NULL, owner, nspacl, is_wanted,
         NOT has_schema_privilege('public', oid, 'USAGE')
           AND (NOT came_installed OR oid IN (SELECT relnamespace FROM relation WHERE is_wanted)), false
  FROM schema
  UNION ALL
  SELECT 2, oid, kind, name, schema, owner, relacl, is_wanted, true, is_private FROM relation
),
maker AS (
  SELECT owner FROM relation WHERE is_wanted
  UNION SELECT owner FROM schema WHERE is_wanted AND NOT came_installed
),
possible_maker AS (
  SELECT datdba FROM this_database
  UNION SELECT oid FROM pg_roles WHERE rolname = current_user
  UNION SELECT grantee FROM schema, aclexplode(nspacl) WHERE is_wanted AND privilege_type = 'CREATE'
)
SELECT
  quote_ident($1) AS role,
  session_user AS login,
  quote_ident(current_user) AS "quotedLogin",
  (SELECT json_build_object('oid', oid::int8, 'name', datname) FROM this_database) AS database,
  pg_is_in_recovery() AS "isReplica",
  (SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user) AS "mayMakeRoles",
  (SELECT json_build_object('comment', shobj_description(oid, 'pg_authid'), 'isHeld', pg_has_role(oid, 'USAGE'),
     'owns', ARRAY(
       SELECT pg_describe_object(classid, objid, 0) FROM pg_shdepend
       WHERE refobjid = reader.oid AND deptype = 'o' AND classid <> 'pg_default_acl'::regclass
         AND dbid IN (0, (SELECT oid FROM this_database))),
     'otherDatabases', ARRAY(
       SELECT json_build_object('oid', d.oid::int8, 'name', quote_ident(datname), 'hasConnect', reader.oid IN (SELECT grantee FROM aclexplode(datacl)))
       FROM pg_database d
       WHERE datname <> current_database()
         AND (d.oid IN (SELECT dbid FROM pg_shdepend WHERE refobjid = reader.oid)
              OR reader.oid IN (SELECT grantee FROM aclexplode(datacl)))
       ORDER BY datname))
   FROM reader) AS existing,
  ARRAY(
    SELECT json_build_object('name', r.rolname,
      -- Before PostgreSQL 16, a role that may create roles may also grant any that is no superuser.
      'mayGrant', me.rolsuper OR me.rolcreaterole AND version.number < 160000
                  OR EXISTS (SELECT FROM pg_auth_members WHERE roleid = r.oid AND admin_option AND pg_has_role(member, 'USAGE')),
      -- From 16 on, a role is a member once for each grantor.
      'grantors', ARRAY(SELECT CASE WHEN version.number >= 160000 THEN grantor::regrole::text END
                        FROM pg_auth_members WHERE roleid = r.oid AND member IN (TABLE reader)))
    FROM pg_roles r, pg_roles me, version
    WHERE r.rolname IN ('pg_monitor', 'pg_read_all_stats') AND me.rolname = current_user
    ORDER BY r.rolname) AS monitoring,
  ARRAY(
    SELECT json_build_object('name', quote_ident(rolname), 'isSuperuser', rolsuper,
      'reach', CASE WHEN pg_has_role(oid, 'USAGE') THEN 'held'
                    WHEN pg_has_role(oid, CASE WHEN version.number < 160000 THEN 'MEMBER' ELSE 'SET' END) THEN 'by SET ROLE'
                    ELSE 'none' END,
      'makesTables', CASE WHEN rolname ~ '^pg_' OR rolname = $1 THEN 'no'
                          WHEN oid IN (TABLE maker) THEN 'yes'
                          WHEN oid IN (TABLE possible_maker) AND oid NOT IN (SELECT oid FROM provider_role) THEN 'perhaps'
                          ELSE 'no' END)
    FROM pg_roles, version
    WHERE oid IN (SELECT owner FROM object UNION TABLE possible_maker UNION SELECT defaclrole FROM pg_default_acl)
    ORDER BY rolname) AS owners,
  (SELECT json_agg(json_build_object('oid', oid::int8, 'kind', kind, 'name', name, 'schema', schema, 'owner', owner::regrole::text,
            'isWanted', is_wanted, 'isNeeded', is_needed, 'isPrivate', is_private,
            'isGranted', EXISTS (SELECT FROM aclexplode(acl) WHERE grantee IN (TABLE reader) AND privilege_type IN ('CONNECT', 'USAGE', 'SELECT')),
            'grantedColumns', ARRAY(
              SELECT attname FROM pg_attribute, aclexplode(attacl)
              WHERE kind = 'TABLE' AND attrelid = object.oid AND NOT attisdropped
                AND grantee IN (TABLE reader) AND privilege_type = 'SELECT'))
          ORDER BY place, name)
   FROM object) AS objects,
  ARRAY(
    SELECT DISTINCT jsonb_build_object('owner', defaclrole::regrole::text, 'schema', nullif(defaclnamespace, 0)::regnamespace::text,
      'kind', CASE defaclobjtype WHEN 'r' THEN 'TABLE' WHEN 'S' THEN 'SEQUENCE' ELSE 'SCHEMA' END)
    FROM pg_default_acl, aclexplode(defaclacl)
    WHERE grantee IN (TABLE reader) AND defaclobjtype IN ('r', 'S', 'n')) AS defaults
