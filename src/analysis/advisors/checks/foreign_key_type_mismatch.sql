SELECT DISTINCT ON (own.attrelid, own.attnum)
       -- A wider integer holds every key, and integers of any width share their indexes.
       CASE WHEN base.types <@ '{int2,int4,int8}' AND own.attlen > target.attlen THEN 'info' ELSE 'warning' END,
       k.schema, format('%s.%I', k.table_name, own.attname),
       format('%s.%I is %s but refers to %s.%I, which is %s. Keys may not fit, and lookups may miss the index.',
              k.table_name, own.attname, format_type(own.atttypid, own.atttypmod),
              k.confrelid::regclass, target.attname, format_type(target.atttypid, target.atttypmod)),
       format('%sALTER TABLE %s ALTER COLUMN %I TYPE %s;', (SELECT cost FROM retyping),
              k.table_name, own.attname, format_type(target.atttypid, target.atttypmod)),
       k.counted_rows, NULL,
       coalesce(pinned.doubt,
                CASE WHEN NOT ARRAY[own.atttypid, target.atttypid]::regtype[] <@ '{int2,int4,int8}' OR own.attlen > target.attlen
                     THEN 'The new type may round, refuse, print or compare values differently. Check what the application stores here and how it reads it.'
                     WHEN own.attinhcount > 0 THEN 'The column is inherited, so the type must change in the table that it comes from.'
                     ELSE bound.doubt END)
FROM (SELECT *, unnest(conkey) AS own, unnest(confkey) AS target FROM foreign_keys WHERE conparentid = 0) k
JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = k.own
JOIN pg_attribute target ON target.attrelid = k.confrelid AND target.attnum = k.target
LEFT JOIN domain_bases own_domain ON own_domain.domain = own.atttypid
LEFT JOIN domain_bases target_domain ON target_domain.domain = target.atttypid
LEFT JOIN pinned_columns pinned ON pinned.attrelid = own.attrelid AND pinned.attname = own.attname
LEFT JOIN type_bound_tables bound ON bound.oid = own.attrelid,
     LATERAL (SELECT ARRAY[coalesce(own_domain.base, own.atttypid),
                           coalesce(target_domain.base, target.atttypid)]::regtype[]) base(types)
WHERE base.types[1] <> base.types[2] AND NOT base.types <@ '{text,varchar}'
ORDER BY own.attrelid, own.attnum, k.conname
