WITH keyless AS (
  SELECT * FROM user_relations r
  WHERE relkind IN ('r', 'p') AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = r.oid AND indisprimary)
),
-- A unique index on columns that cannot be null is a primary key in all but name.
natural_keys AS (
  SELECT DISTINCT ON (i.indrelid) i.indrelid, i.indimmediate AND a.is_usual AS is_as_strict,
         -- Only a plain index that no constraint owns can be adopted.
         CASE WHEN i.relkind = 'i' AND a.is_usual AND 0 = ALL (i.indoption::int2[])
                   AND to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true'
                   AND i.indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype = 'u')
              THEN format('USING INDEX %I', i.relname)
              ELSE '(' || a.columns || ')' END AS key
  FROM user_indexes i
  JOIN keyless k ON k.oid = i.indrelid,
       LATERAL (
         SELECT string_agg(quote_ident(attname), ', ' ORDER BY n), count(*),
                -- Whether it compares as a primary key would. A type with a class of its own uses that.
                bool_and(i.indcollation[n - 1] = attcollation AND (
                  SELECT opcdefault AND (opcintype = atttypid OR NOT EXISTS (
                    SELECT FROM pg_opclass own WHERE own.opcdefault AND own.opcmethod = used.opcmethod AND own.opcintype = atttypid))
                  FROM pg_opclass used WHERE used.oid = i.indclass[n - 1]))
         FROM pg_attribute, array_position(i.keys, attnum) n
         WHERE attrelid = i.indrelid AND attnum = ANY (i.keys) AND attnotnull) a(columns, n, is_usual)
  WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND a.n = i.indnkeyatts
  ORDER BY i.indrelid, is_as_strict DESC, i.indnkeyatts, i.indexrelid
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
       format('%s has no primary key, which logical replication and many tools look for.', t.name),
       CASE WHEN n.key IS NOT NULL THEN format('ALTER TABLE %s ADD PRIMARY KEY %s;', t.name, n.key)
            WHEN p.usable IS NOT FALSE AND t.reloftype = 0 AND free.name IS NOT NULL
            THEN format(E'-- This locks and rewrites the table.\nALTER TABLE %1$s ADD COLUMN %2$s %3$s, ADD PRIMARY KEY (%2$s%4$s);',
                        t.name, free.name,
                        CASE WHEN t.relhassubclass THEN 'bigserial' ELSE 'bigint GENERATED ALWAYS AS IDENTITY' END,
                        p.columns) END,
       t.counted_rows, NULL,
       CASE WHEN t.oid IN (SELECT pg_partition_root(indrelid)::oid FROM pg_index WHERE indisprimary)
            THEN 'Some partitions have a primary key of their own. Drop those first, or give the others one.'
            WHEN NOT n.is_as_strict
            THEN 'The unique index is deferrable or compares in its own way, so a primary key may refuse writes that pass today.'
            WHEN n.key IS NOT NULL AND t.relkind = 'r' AND t.relhassubclass
            THEN 'This makes the columns NOT NULL in the tables that inherit from it too.'
            WHEN n.key IS NULL
            THEN 'Prefer existing columns' || CASE t.relkind WHEN 'p' THEN ', NOT NULL and with the partition key' ELSE '' END
                   || ': a new one can break SELECT *, COPY and INSERT.' END
FROM keyless t
LEFT JOIN natural_keys n ON n.indrelid = t.oid
LEFT JOIN partition_keys p ON p.root = t.oid,
     -- This finds a name that no column has. The fence keeps the planner from looking again for each use.
     LATERAL (SELECT (SELECT candidate FROM unnest('{id,row_id,surrogate_id}'::name[]) candidate
                      WHERE (SELECT attnum FROM pg_attribute WHERE attrelid = t.oid AND attname = candidate) IS NULL
                      LIMIT 1) OFFSET 0) free(name)
WHERE NOT t.relispartition
  -- A partitioned table needs no key of its own if each partition has one.
  AND (t.relkind = 'r' OR t.family IN (SELECT family FROM keyless WHERE relkind = 'r' AND family IS NOT NULL))
