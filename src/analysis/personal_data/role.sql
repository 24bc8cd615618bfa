-- The role named $1, or else the only one so named in another letter case, and the names of all roles.
WITH named AS (
    SELECT oid, rolname, rolsuper FROM pg_roles
    WHERE rolname = $1::text OR lower(rolname) = lower($1::text) AND NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $1::text)
),
-- A role can use the rights of any that it belongs to, if need be with SET ROLE.
holder AS MATERIALIZED (
    SELECT r.oid, r.rolname, r.rolsuper FROM pg_roles r, named
    WHERE r.oid = named.oid OR NOT named.rolsuper AND pg_has_role(named.oid, r.oid, 'MEMBER')
)
SELECT ARRAY(SELECT rolname::text FROM pg_roles WHERE rolname !~ '^pg_') AS names,
       (SELECT json_build_object(
            'oid', named.oid::int8, 'name', quote_ident(rolname),
            'holders', (SELECT array_agg(oid) || 0::oid FROM holder)::text,
            'superusers', ARRAY(SELECT quote_ident(rolname) FROM holder WHERE rolsuper),
            'reads_all', EXISTS (SELECT FROM holder WHERE rolname = 'pg_read_all_data'),
            'side_doors', ARRAY(SELECT rolname FROM holder
                                WHERE rolname IN ('pg_read_all_stats', 'pg_read_server_files', 'pg_execute_server_program') ORDER BY 1),
            'catalogues', ARRAY(SELECT c.oid::regclass::text FROM pg_class c
                                WHERE c.oid IN ('pg_statistic'::regclass, 'pg_statistic_ext_data'::regclass)
                                  AND EXISTS (SELECT FROM aclexplode(relacl) g
                                              WHERE privilege_type = 'SELECT' AND grantee <> relowner
                                                AND (grantee = 0 OR grantee IN (SELECT oid FROM holder)))),
            'schemas', ARRAY(SELECT nspname FROM pg_namespace n
                             WHERE EXISTS (SELECT FROM holder WHERE has_schema_privilege(holder.oid, n.oid, 'USAGE'))),
            'defaults', (SELECT coalesce(json_agg(json_build_array(defaclrole::regrole::text, nullif(defaclnamespace, 0)::regnamespace::text)
                                                  ORDER BY d.oid), '[]')
                         FROM pg_default_acl d
                         WHERE defaclobjtype = 'r' AND defaclrole <> named.oid
                           AND EXISTS (SELECT FROM aclexplode(defaclacl) WHERE grantee = named.oid AND privilege_type = 'SELECT')))
        FROM named WHERE (SELECT count(*) FROM named) = 1) AS role
