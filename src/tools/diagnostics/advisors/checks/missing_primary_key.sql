WITH keyless AS (
  SELECT * FROM user_relations r
  WHERE relkind IN ('r', 'p') AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = r.oid AND indisprimary)
),
-- A unique index on columns that cannot be null is a primary key in all but name.
natural_keys AS (
  SELECT DISTINCT ON (i.indrelid) i.indrelid,
         -- Only a plain index that no constraint owns can be adopted.
         CASE WHEN i.relkind = 'i' AND pg_get_indexdef(i.indexrelid) LIKE ('%(' || a.columns || ')') ESCAPE ''
                   AND i.indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype = 'u')
              THEN format('USING INDEX %I', (SELECT relname FROM pg_class WHERE oid = i.indexrelid))
              ELSE '(' || a.columns || ')' END AS key
  FROM user_indexes i
  JOIN keyless k ON k.oid = i.indrelid,
       LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(i.keys, attnum)), count(*)
                FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY (i.keys) AND attnotnull) a(columns, n)
  WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND a.n = i.indnkeyatts
  ORDER BY i.indrelid, i.indnkeyatts, i.indexrelid
),
-- The key of a partitioned table must hold every level's partition columns, and no expression.
partition_keys AS (
  SELECT pg_partition_root(p.partrelid)::oid AS root, bool_and(a.attnotnull IS TRUE) AS usable,
         string_agg(DISTINCT ', ' || quote_ident(a.attname), '') AS columns
  FROM (SELECT partrelid, unnest(partattrs::int2[]) AS attnum FROM pg_partitioned_table) p
  LEFT JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = p.attnum
  GROUP BY 1
)
SELECT 'warning', t.schema, t.name,
       format('%s has no primary key, so nothing identifies a row, for an application or for logical replication.', t.name),
       CASE WHEN n.key IS NOT NULL THEN format('ALTER TABLE %s ADD PRIMARY KEY %s;', t.name, n.key)
            WHEN NOT p.usable OR t.reloftype <> 0 OR free.name IS NULL
            THEN '-- Choose NOT NULL columns that identify a row and include any partition key, and add the key on them.'
            ELSE format(E'-- This rewrites the table under a lock. Prefer existing columns if some identify a row.\nALTER TABLE %1$s ADD COLUMN %2$s %3$s, ADD PRIMARY KEY (%2$s%4$s);',
                        t.name, free.name,
                        CASE WHEN t.relhassubclass THEN 'bigserial' ELSE 'bigint GENERATED ALWAYS AS IDENTITY' END,
                        p.columns) END,
       t.reltuples, NULL
FROM keyless t
LEFT JOIN natural_keys n ON n.indrelid = t.oid
LEFT JOIN partition_keys p ON p.root = t.oid,
     LATERAL (SELECT (SELECT candidate FROM unnest('{id,row_id,surrogate_id}'::name[]) candidate
                      WHERE (SELECT attnum FROM pg_attribute WHERE attrelid = t.oid AND attname = candidate) IS NULL
                      LIMIT 1) OFFSET 0) free(name)
WHERE NOT t.relispartition
  -- A partitioned table needs no key of its own if each partition has one.
  AND (t.relkind = 'r' OR t.family IN (SELECT family FROM keyless WHERE relkind = 'r' AND family IS NOT NULL))
