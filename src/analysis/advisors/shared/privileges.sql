-- Who may do what, in every schema.

-- Ids below 16384 are those that initdb gave out.
ordinary_roles AS (
  SELECT oid, quote_ident(rolname) AS name, rolbypassrls FROM pg_roles WHERE oid >= 16384 AND NOT rolsuper
),

memberships AS (
  SELECT member, roleid,
         format('REVOKE %s FROM %s%s;', roleid::regrole, member::regrole,
                CASE WHEN current_setting('server_version_num')::int >= 160000
                     THEN ' GRANTED BY ' || grantor::regrole END) AS revoke_sql
  FROM pg_auth_members
),

-- The ordinary roles that a grant to `grantee` reaches, itself included. 0 is PUBLIC.
heirs AS (
  WITH RECURSIVE reach(grantee, heir) AS (
    SELECT oid, oid FROM pg_roles
    UNION
    SELECT r.oid, d.datdba FROM pg_roles r, pg_database d
    WHERE r.rolname = 'pg_database_owner' AND d.datname = current_database()
    UNION
    SELECT reach.grantee, m.member FROM reach JOIN pg_auth_members m ON m.roleid = reach.heir)
  SELECT grantee, array_agg(heir) AS roles FROM reach
  WHERE heir IN (SELECT oid FROM ordinary_roles) AND pg_has_role(heir, grantee, 'USAGE')
  GROUP BY grantee
  UNION ALL
  SELECT 0, ARRAY(SELECT oid FROM ordinary_roles)
),

-- The built-in roles that hold a privilege on every relation, in no ACL.
blanket_grants AS (
  SELECT r.oid AS grantee, privilege
  FROM (VALUES ('pg_read_all_data', 'SELECT'), ('pg_write_all_data', 'INSERT'), ('pg_write_all_data', 'UPDATE'),
               ('pg_write_all_data', 'DELETE'), ('pg_maintain', 'MAINTAIN')) blanket(rolname, privilege)
  JOIN pg_roles r ON r.rolname = blanket.rolname
),

-- Grants are read from the ACLs, because information_schema shows a login only those that involve it.
-- A column's grant counts as its table's, and the same REVOKE removes it.
all_grants AS (
  SELECT c.oid, g.grantee, g.privilege_type AS privilege, acl.is_whole,
         -- Only its grantor can take a grant back.
         CASE WHEN g.grantor <> c.relowner
              THEN format('SET ROLE %s; ', g.grantor::regrole) ELSE '' END AS as_grantor,
         CASE WHEN g.grantor <> c.relowner THEN ' RESET ROLE;' ELSE '' END AS as_self
  FROM (SELECT oid, relacl, true FROM pg_class WHERE relacl IS NOT NULL
        UNION
        SELECT attrelid, attacl, false FROM pg_attribute WHERE attacl IS NOT NULL AND NOT attisdropped
       ) acl(oid, items, is_whole)
  JOIN pg_class c USING (oid), aclexplode(acl.items) g
  WHERE g.grantee <> c.relowner AND c.oid >= 16384
),

relation_grants AS (
  SELECT g.*, r.schema, r.name, r.family, r.relkind, r.relnamespace, r.relowner
  FROM all_grants g JOIN user_relations r USING (oid)
),

-- Relations on which a change of row-level security would be felt: by an ordinary role with a
-- grant, by an owner who is forced to obey, or by another login that may use every relation.
relations_in_shared_use AS (
  SELECT unnest(ARRAY(
    SELECT oid FROM all_grants WHERE grantee IN (SELECT grantee FROM heirs)
    UNION
    SELECT oid FROM user_relations
    WHERE relforcerowsecurity AND relowner IN (SELECT grantee FROM heirs)
       OR EXISTS (SELECT FROM blanket_grants JOIN heirs USING (grantee)
                  WHERE privilege <> 'MAINTAIN'
                    AND roles <> ARRAY(SELECT oid FROM pg_roles WHERE rolname = session_user)))) AS oid
)
