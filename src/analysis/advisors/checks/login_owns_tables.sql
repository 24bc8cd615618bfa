-- Handing the tables to another owner would lock out an application that shares the login.
SELECT 'warning', NULL, quote_ident(session_user),
       format('Writes are off, but this server''s login %I%s owns tables (%s, such as %s). An owner can get past their policies, and some of its changes outlast a rollback.',
              session_user, l.through, count(*), min(r.name)),
       l.leave_sql, count(*), NULL,
       CASE WHEN l.leave_sql IS NULL THEN 'Connect this server with a login of its own. docs/deploying.md has the SQL for a reader role.'
            ELSE 'The login would lose all that it holds through this role, reading included. ' || (SELECT doubt FROM shared_login) END
FROM login_roles l
JOIN user_relations r ON r.relowner = l.oid
WHERE r.relkind IN ('r', 'p', 'm') AND NOT r.relispartition AND NOT l.rolsuper
  AND NOT (SELECT writes_on FROM request)
GROUP BY l.through, l.leave_sql
