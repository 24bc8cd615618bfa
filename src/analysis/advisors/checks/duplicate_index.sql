-- Expressions are compared as stored, less what only records how they were written, since
-- printing them would wait for a locked table.
WITH candidates AS (
  SELECT i.*, k.conname,
         regexp_replace(i.indpred::text, spelling, '', 'g') AS predicate,
         left(regexp_replace(i.indexprs::text, spelling, '', 'g'), -1) AS expressions,
         -- Each key with its class, collation and direction. A b-tree reads both ways, so
         -- directions are taken relative to the first.
         ARRAY(SELECT concat_ws(' ', i.indkey[n], i.indclass[n], i.indcollation[n], i.indoption[n] # (i.indoption[0] & 1) * 3)
               FROM generate_series(0, i.indnkeyatts - 1) n ORDER BY n) AS signature,
         -- The column exists from PostgreSQL 15.
         CASE WHEN i.indisunique THEN to_jsonb(i) ->> 'indnullsnotdistinct' END = 'true' AS nulls_equal,
         i.indisprimary OR i.indisexclusion OR i.indisreplident OR i.indisclustered OR i.relispartition
           OR i.indexrelid IN (SELECT conindid FROM pg_constraint WHERE contype = 'f') AS must_stay
  FROM (SELECT *, count(*) OVER (PARTITION BY indrelid, keys[1]) AS alike FROM user_indexes WHERE indisvalid) i
  LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype = 'u',
       (VALUES (' :(location|list_start|list_end|\w+format) -?\d+')) noise(spelling)
  WHERE i.alike > 1
),
-- An index gives way only to one that ranks higher, so that of two twins one is always kept.
ranked AS (
  SELECT *, row_number() OVER (ORDER BY indnkeyatts, must_stay, indisunique, nulls_equal IS TRUE, indimmediate,
                                        indnatts, conname IS NOT NULL, indexrelid DESC) AS rank
  FROM candidates
)
SELECT DISTINCT ON (spare.indexrelid)
       CASE WHEN spare.signature = kept.signature THEN 'warning' ELSE 'info' END, spare.schema, spare.name,
       format('Index %s%s on %s %s %s, and writes maintain both.', spare.name,
              ' (' || pg_size_pretty(size.bytes) || ')', spare.table_name,
              CASE WHEN spare.signature = kept.signature THEN 'duplicates' ELSE 'repeats the leading columns of' END,
              kept.name),
       CASE WHEN spare.conname IS NULL THEN spare.drop_sql
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I;', spare.table_name, spare.conname) END,
       coalesce(size.bytes, 0), spare.family || spare.signature::text || coalesce(spare.expressions, ''),
       CASE WHEN spare.conname IS NOT NULL
            THEN 'A statement may name this constraint, in ON CONFLICT ON CONSTRAINT or SET CONSTRAINTS, or look for its name in errors. Search the application for it.'
            -- The older index is checked first.
            WHEN spare.indisunique AND spare.indexrelid < kept.indexrelid
            THEN 'Errors about duplicates name this index, and would name the other. Search the application for its name.' END
FROM ranked spare
JOIN ranked kept ON kept.indrelid = spare.indrelid AND kept.method = spare.method AND kept.rank > spare.rank,
     LATERAL (SELECT CASE WHEN spare.relkind = 'I' THEN NULL
                          WHEN spare.indexrelid IN (SELECT relation FROM locked_relations) THEN spare.last_known_bytes
                          ELSE pg_relation_size(spare.indexrelid) END) size(bytes)
WHERE NOT spare.must_stay
  AND spare.predicate IS NOT DISTINCT FROM kept.predicate
  AND (spare.expressions IS NULL OR starts_with(kept.expressions, spare.expressions))
  AND spare.indkey::int2[] <@ kept.indkey::int2[]
  AND (spare.signature = kept.signature
       OR spare.method = 'btree' AND NOT spare.indisunique AND spare.signature = kept.signature[1:spare.indnkeyatts])
  AND (NOT spare.indisunique
       OR kept.indisunique AND kept.indimmediate = spare.indimmediate
          AND (spare.nulls_equal IS NOT TRUE OR kept.nulls_equal))
ORDER BY spare.indexrelid, kept.rank DESC
