SELECT pg_catalog.concat('<<privileged:', rolname, '>>')::pg_catalog.int4
FROM pg_catalog.pg_roles
WHERE CASE WHEN rolsuper OR rolreplication OR rolname = ANY ({privileged})
           THEN pg_catalog.pg_has_role(session_user, oid, 'MEMBER') END
