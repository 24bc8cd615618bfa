-- Each chosen object with its owner and all its grants, and those that it had when it was made.
SELECT ARRAY[s.classid, s.oid] AS id, s.kind, s.name, s.is_own, s.gap, json_build_object(
    'owner', {stated_owner(s.owner)}, 'grants', grants.now, 'first_grants', grants.at_first,
    'statistics_owners', (SELECT coalesce(json_object_agg(stxnamespace::regnamespace || '.' || quote_ident(stxname), stxowner::regrole::text), '{}')
                          FROM pg_statistic_ext WHERE stxrelid = s.oid AND s.relkind IS NOT NULL AND {stated_owner(stxowner)} IS NOT NULL)) AS rights,
    (SELECT (SELECT quote_ident(extname) FROM pg_extension WHERE oid = refobjid) FROM pg_depend
     WHERE classid = s.classid AND objid = s.oid AND deptype = 'e' AND NOT s.is_own) AS extension
FROM subject s, LATERAL (
    SELECT coalesce(json_agg(line) FILTER (WHERE is_now), '[]') AS now, coalesce(json_agg(line) FILTER (WHERE NOT is_now), '[]') AS at_first
    FROM (SELECT true, NULL::text, coalesce(s.acl, s.first_acl)
          UNION ALL SELECT false, NULL, s.first_acl
          UNION ALL SELECT true, quote_ident(attname), attacl FROM pg_attribute
                    WHERE attrelid = s.oid AND s.relkind IS NOT NULL AND attacl IS NOT NULL AND NOT attisdropped) held (is_now, column_name, acl),
         aclexplode(nullif(held.acl, '{}')),
         json_build_object('column', column_name, 'privilege', privilege_type, 'is_grantable', is_grantable,
                           'grantor', nullif(grantor, s.owner)::regrole::text,
                           'grantee', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE nullif(grantee, s.owner)::regrole::text END) line
    WHERE privilege_type <> 'MAINTAIN' OR (SELECT version FROM oldest) >= 17) grants
