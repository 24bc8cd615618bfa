SELECT 'warning', schema, name,
       format('Every role may create objects in %s %s, and so plant one that another role''s query picks up.',
              lower(kind), name),
       format(CASE WHEN g.grantor = owner THEN '%s' ELSE 'SET ROLE %2$s; %1$s RESET ROLE;' END,
              format('REVOKE CREATE ON %s %s FROM PUBLIC;', kind, name), g.grantor::regrole),
       0, NULL
FROM (SELECT 'SCHEMA', schema, quote_ident(schema), nspacl, nspowner FROM user_schemas
      UNION ALL
      SELECT 'DATABASE', NULL, quote_ident(datname), datacl, datdba FROM pg_database
      WHERE datname = current_database()) place(kind, schema, name, acl, owner),
     aclexplode(acl) g
WHERE g.grantee = 0 AND g.privilege_type = 'CREATE'
