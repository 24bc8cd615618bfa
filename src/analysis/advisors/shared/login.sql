-- What this server's own login can do.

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

-- Functions with effects that a rollback does not undo, and the SQL that takes them from the login.
-- What PUBLIC loses is given back to the other roles by name.
login_escapes AS (
  SELECT kind, concat_ws(E'\n',
           'GRANT EXECUTE ON FUNCTION ' || public_functions || ' TO ' || (
             SELECT string_agg(name, ', ' ORDER BY name) FROM ordinary_roles
             WHERE oid NOT IN (SELECT oid FROM login_roles)) || ';',
           format('REVOKE EXECUTE ON FUNCTION %s FROM %s;', functions, grantees)) AS revoke_sql
  FROM (
    SELECT CASE p.proname WHEN 'pg_logical_emit_message' THEN 'wal' ELSE 'dblink' END,
           string_agg(DISTINCT p.oid::regprocedure::text, ', '),
           string_agg(DISTINCT p.oid::regprocedure::text, ', ') FILTER (WHERE g.grantee = 0),
           string_agg(DISTINCT CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END, ', ')
    FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) g
    WHERE p.proname IN ('pg_logical_emit_message', 'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u')
      AND (p.pronamespace = 'pg_catalog'::regnamespace OR p.probin LIKE '%dblink')
      AND (g.grantee = 0 OR g.grantee IN (SELECT oid FROM login_roles WHERE NOT rolsuper))
      AND EXISTS (SELECT FROM login_roles l WHERE has_schema_privilege(l.oid, p.pronamespace, 'USAGE'))
      AND NOT (SELECT writes_on FROM request)
    GROUP BY 1
  ) callable(kind, functions, public_functions, grantees)
),

shared_login AS (
  SELECT 'Whatever else connects with this login loses that too. If anything does, give this server a login of its own instead.' AS doubt
)
