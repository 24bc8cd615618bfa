-- What the checks share. Postgres evaluates each part at most once, and only if a check reads it.
-- $1 is the schema to keep to, or NULL; $2 is whether this server may write.

-- A schema's name may come quoted or in another letter case, if that leaves no doubt.
request AS (
  SELECT coalesce(
           (SELECT nspname::text FROM pg_namespace WHERE nspname = $1::text),
           (SELECT min(nspname::text) FROM pg_namespace
            WHERE '"' || replace(nspname, '"', '""') || '"' = btrim($1::text)
               OR lower(nspname COLLATE "default") = lower(btrim($1::text))
            HAVING count(*) = 1),
           $1::text) AS schema,
         $2::bool AS writes_on
),

extension_members AS (
  SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
),

user_schemas AS (
  SELECT n.oid, n.nspname::text AS schema, n.nspacl, n.nspowner
  FROM pg_namespace n
  WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND n.nspname = coalesce((SELECT schema FROM request), n.nspname)
    AND NOT EXISTS (
      SELECT FROM extension_members e WHERE e.classid = 'pg_namespace'::regclass AND e.objid = n.oid)
),

-- Tables, views and sequences. `family` names the root of a partition tree and is null outside one.
user_relations AS (
  SELECT c.oid, s.schema, format('%I.%I', s.schema, c.relname) AS name,
         CASE WHEN c.relispartition OR c.relkind = 'p'
              THEN pg_partition_root(c.oid)::text END AS family,
         c.relkind, c.relispartition, c.relhassubclass, c.relowner, c.relacl, c.reloptions,
         c.relrowsecurity, c.reltoastrelid, c.reloftype, c.reltuples::float8
  FROM pg_class c
  JOIN user_schemas s ON s.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    AND NOT EXISTS (
      SELECT FROM extension_members e WHERE e.classid = 'pg_class'::regclass AND e.objid = c.oid)
),

-- `keys` leaves out INCLUDE columns, and holds 0 for an expression.
user_indexes AS (
  SELECT i.*, r.schema, r.name AS table_name, r.family, r.reltuples,
         format('%I.%I', r.schema, c.relname) AS name, c.relispartition, c.relkind,
         (SELECT amname FROM pg_am WHERE oid = c.relam) AS method,
         (i.indkey::int2[])[0:i.indnkeyatts - 1] AS keys,
         c.relpages * current_setting('block_size')::int8 AS last_known_bytes,
         format('DROP INDEX %s%I.%I;', CASE c.relkind WHEN 'i' THEN 'CONCURRENTLY ' END,
                r.schema, c.relname) AS drop_sql
  FROM pg_index i
  JOIN user_relations r ON r.oid = i.indrelid
  JOIN pg_class c ON c.oid = i.indexrelid
),

-- Measuring one of these would wait for the lock.
locked_relations AS (
  SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
),

foreign_keys AS (
  SELECT k.oid, k.conname, k.conrelid, k.conkey, k.confrelid, k.confkey, k.conparentid,
         r.schema, r.name AS table_name, r.family, r.relkind, r.reltuples,
         (SELECT string_agg(quote_ident(
                   (SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = key.attnum)),
                 ', ' ORDER BY key.n)
          FROM unnest(k.conkey) WITH ORDINALITY key(attnum, n)) AS columns
  FROM pg_constraint k
  JOIN user_relations r ON r.oid = k.conrelid
  WHERE k.contype = 'f'
),

-- The indexes that can find the rows referring to a given key.
foreign_key_indexes AS (
  SELECT k.oid AS foreign_key, i.indexrelid
  FROM foreign_keys k
  JOIN user_indexes i ON i.indrelid = k.conrelid
  WHERE i.indisvalid AND i.method <> 'brin'
    AND (i.keys[1:cardinality(k.conkey)] @> k.conkey OR i.indisunique AND i.keys <@ k.conkey)
    -- An index in another collation cannot answer the lookup.
    AND NOT EXISTS (
      SELECT FROM generate_series(1, least(cardinality(k.conkey), i.indnkeyatts)) n
      WHERE i.indcollation[n - 1] NOT IN (
        0, (SELECT attcollation FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = i.keys[n])))
    -- The lookup implies that its own columns are not null, and no other predicate.
    AND (i.indpred IS NULL
         OR string_to_array(translate(pg_get_expr(i.indpred, i.indrelid), '()', ''), ' AND ') <@ ARRAY(
              SELECT translate(quote_ident(attname), '()', '') || ' IS NOT NULL' COLLATE "default"
              FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)))
),

domain_bases AS (
  WITH RECURSIVE chain(domain, base) AS (
    SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT chain.domain, t.typbasetype FROM chain JOIN pg_type t ON t.oid = chain.base AND t.typtype = 'd')
  SELECT chain.* FROM chain JOIN pg_type t ON t.oid = chain.base AND t.typtype <> 'd'
),

-- Columns whose type ALTER TABLE refuses to change, with what to print in its place.
pinned_columns AS (
  SELECT attrelid, attnum,
         '-- A view, policy, trigger, function, generated column or partition key uses this column.'
           || E'\n-- Drop that, change the type and create it again, in one transaction.' AS advice
  FROM (
    SELECT refobjid, refobjsubid FROM pg_depend
    WHERE refclassid = 'pg_class'::regclass AND refobjsubid > 0 AND deptype = 'n'
      AND classid <> 'pg_constraint'::regclass
    UNION
    SELECT partrelid, unnest(partattrs::int2[]) FROM pg_partitioned_table
  ) used(attrelid, attnum)
),

-- Read from the ACLs, because information_schema shows a login only the grants that involve it.
-- A column's grant counts as its table's, and the same REVOKE removes it.
relation_grants AS (
  SELECT r.oid, r.schema, r.name, r.family, r.relkind, r.relispartition,
         g.grantee, g.privilege_type AS privilege,
         -- Only its grantor can take a grant back.
         CASE WHEN g.grantor <> r.relowner
              THEN format('SET ROLE %s; ', g.grantor::regrole) ELSE '' END AS as_grantor,
         CASE WHEN g.grantor <> r.relowner THEN ' RESET ROLE;' ELSE '' END AS as_self
  FROM (SELECT oid, relacl FROM pg_class WHERE relacl IS NOT NULL
        UNION
        SELECT attrelid, attacl FROM pg_attribute WHERE attacl IS NOT NULL AND NOT attisdropped) acl
  JOIN user_relations r USING (oid), aclexplode(acl.relacl) g
  WHERE g.grantee <> r.relowner
),

user_policies AS (
  SELECT p.oid, p.polname, p.polrelid, p.polcmd, p.polpermissive, p.polroles,
         pg_get_expr(p.polqual, p.polrelid) AS using_sql,
         pg_get_expr(p.polwithcheck, p.polrelid) AS check_sql,
         r.schema, r.name AS table_name, r.family, r.reltuples
  FROM pg_policy p
  JOIN user_relations r ON r.oid = p.polrelid
),

-- For checks that rest on the counters of writes and scans, which a replica does not receive.
skipped_on_replica AS (
  SELECT 'skipped', NULL::text, NULL::text,
         'This server is a replica, and only the primary has the counters.',
         '-- Run the advisors on the primary.', 0, NULL::text
  WHERE pg_is_in_recovery()
),

memberships AS (
  SELECT member, roleid,
         format('REVOKE %s FROM %s%s;', roleid::regrole, member::regrole,
                CASE WHEN current_setting('server_version_num')::int >= 160000
                     THEN ' GRANTED BY ' || grantor::regrole END) AS revoke_sql
  FROM pg_auth_members
),

-- The login and every role it can become, inherited or not, with the SQL that cuts the way there.
-- A superuser can become anyone, so it stands for itself alone.
login_roles AS (
  SELECT r.oid, r.rolname, r.rolsuper, r.rolreplication, r.oid = login.oid AS is_login,
         CASE WHEN r.oid <> login.oid THEN format(', as a member of %I,', r.rolname) END AS through,
         (SELECT string_agg(m.revoke_sql, E'\n') FROM memberships m
          WHERE m.member = login.oid AND r.oid <> login.oid
            AND pg_has_role(m.roleid, r.oid, 'MEMBER')) AS leave_sql
  FROM pg_roles r, pg_roles login
  WHERE login.rolname = session_user
    AND (r.oid = login.oid OR NOT login.rolsuper AND pg_has_role(login.oid, r.oid, 'MEMBER'))
),

-- Functions with effects that a rollback does not undo, and the grants that let the login call them.
login_escapes AS (
  SELECT CASE p.proname WHEN 'pg_logical_emit_message' THEN 'wal' ELSE 'dblink' END AS kind,
         format('REVOKE EXECUTE ON FUNCTION %s FROM %s;',
                string_agg(DISTINCT p.oid::regprocedure::text, ', '),
                string_agg(DISTINCT CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END,
                           ', ')) AS revoke_sql
  FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) g
  WHERE p.proname IN ('pg_logical_emit_message', 'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u')
    AND (p.pronamespace = 'pg_catalog'::regnamespace OR p.probin LIKE '%dblink')
    AND (g.grantee = 0 OR g.grantee IN (SELECT oid FROM login_roles WHERE NOT rolsuper))
    AND EXISTS (SELECT FROM login_roles l WHERE has_schema_privilege(l.oid, p.pronamespace, 'USAGE'))
    AND NOT (SELECT writes_on FROM request)
  GROUP BY 1
),

-- The relations and functions that each view names.
view_uses AS (
  SELECT DISTINCT w.ev_class AS view, d.refclassid = 'pg_proc'::regclass AS is_function, d.refobjid AS used
  FROM pg_rewrite w
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
  WHERE w.ev_type = '1' AND d.refobjid <> w.ev_class
    AND d.refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
)
