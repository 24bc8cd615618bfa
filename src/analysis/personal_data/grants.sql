-- The grants by which the role $1 can read the relations in $3, or call the routines in $4. $2 has the roles
-- whose rights it can use, with 0 for PUBLIC.
WITH list(oid, is_routine, owner, acl, attnum) AS (
    SELECT oid, false, relowner, relacl, NULL::int2 FROM pg_class WHERE oid = ANY ($3::oid[])
    UNION ALL
    SELECT c.oid, false, relowner, attacl, attnum FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE c.oid = ANY ($3::oid[]) AND attacl IS NOT NULL AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT oid, true, proowner, coalesce(proacl, acldefault('f', proowner)), NULL FROM pg_proc WHERE oid = ANY ($4::oid[])
),
held(oid, is_routine, through, holder, grantor, attnum) AS (
    SELECT oid, is_routine,
           CASE WHEN grantee = 0 THEN 'public' WHEN grantee = $1::oid THEN 'own' WHEN grantee = ANY ($2::oid[]) THEN 'member' ELSE 'passed_on' END,
           grantee, nullif(grantor, owner), attnum
    FROM list, aclexplode(acl)
    WHERE privilege_type IN ('SELECT', 'EXECUTE') AND grantee <> owner
      AND (grantee = ANY ($2::oid[]) OR grantor = $1::oid AND grantor <> owner)
    UNION ALL
    -- An owner can give itself any right again.
    SELECT oid, is_routine, 'owner', owner, NULL, NULL FROM list WHERE attnum IS NULL AND owner = ANY ($2::oid[])
)
SELECT to_json(oid::int8) AS oid, is_routine, through, CASE holder WHEN 0 THEN 'PUBLIC' ELSE holder::regrole::text END AS holder,
       grantor::regrole::text AS grantor, CASE WHEN bool_and(attnum IS NOT NULL) THEN array_agg(attnum) END AS columns
FROM held
GROUP BY held.oid, is_routine, through, held.holder, held.grantor
ORDER BY 4, 5
