SELECT 'warning', s.schema, format('%I on %s', k.conname, target.name),
       format('Constraint %I on %s is NOT VALID: rows from before it was added may break it.', k.conname, target.name),
       format(E'-- This fails, and changes nothing, if a row breaks it.\nALTER %s %s VALIDATE CONSTRAINT %I;', target.kind, target.name, k.conname),
       coalesce(r.counted_rows, 0), r.family || k.conname, NULL
FROM pg_constraint k
JOIN user_schemas s ON s.oid = k.connamespace
LEFT JOIN user_relations r ON r.oid = k.conrelid,
     LATERAL (SELECT CASE k.contypid WHEN 0 THEN 'TABLE' ELSE 'DOMAIN' END,
                     coalesce(r.name, k.contypid::regtype::text)) target(kind, name)
WHERE NOT k.convalidated AND k.conislocal AND k.conparentid = 0
  AND (r.oid IS NOT NULL OR k.contypid <> 0 AND k.contypid NOT IN (
         SELECT objid FROM extension_members WHERE classid = 'pg_type'::regclass))
  -- NOT ENFORCED, from PostgreSQL 18, is a choice and cannot be validated.
  AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
