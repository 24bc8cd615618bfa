SELECT pg_catalog.concat('<<sequence:', seqrelid::pg_catalog.regclass, '>>')::pg_catalog.int4
FROM pg_catalog.pg_sequence, pg_catalog.unnest(ARRAY(
         SELECT oid FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER'))) AS login
WHERE pg_catalog.current_setting('server_version_num')::pg_catalog.int4 < 160000
  AND (pg_catalog.has_sequence_privilege(login, seqrelid, 'USAGE, UPDATE')
       OR (SELECT pg_catalog.bool_or(pg_catalog.has_any_column_privilege(login, refobjid, 'INSERT, UPDATE'))
           FROM pg_catalog.pg_depend
           WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND objid = seqrelid AND deptype = 'i'))
LIMIT 1
