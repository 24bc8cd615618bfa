SELECT 'warning', schema, name,
       format('Every role may create objects in %s %s, and could plant one that another role''s query picks up.',
              lower(kind), name),
       format(CASE WHEN g.grantor = owner THEN '%s' ELSE 'SET ROLE %2$s; %1$s RESET ROLE;' END,
              format('REVOKE CREATE ON %s %s FROM PUBLIC;', kind, name), g.grantor::regrole),
       0, NULL,
       'Some roles, such as ' || (
         SELECT r.name FROM ordinary_roles r
         WHERE (r.name <> quote_ident(session_user) OR (SELECT writes_on FROM request)
                OR r.oid IN (SELECT relowner FROM pg_class))
           AND NOT EXISTS (SELECT FROM aclexplode(acl) own
                           WHERE own.privilege_type = 'CREATE' AND pg_has_role(r.oid, nullif(own.grantee, 0), 'USAGE'))
         LIMIT 1) || ', hold this only through PUBLIC. First grant it to those that run migrations or create tables.'
FROM (SELECT 'SCHEMA', schema, quote_ident(schema), nspacl, nspowner FROM user_schemas
      UNION ALL
      SELECT 'DATABASE', NULL, quote_ident(datname), datacl, datdba FROM pg_database
      WHERE datname = current_database()) place(kind, schema, name, acl, owner),
     aclexplode(acl) g
WHERE g.grantee = 0 AND g.privilege_type = 'CREATE'
