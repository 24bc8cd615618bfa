-- The objects that the checks look at. The `user_` parts keep to the schema that was asked for.
-- $1 is the schema to keep to, or NULL; $2 is whether this server may write.

-- A schema's name may come quoted or in another letter case, if that leaves no doubt.
request AS (
  SELECT coalesce(
           (SELECT nspname::text FROM pg_namespace WHERE nspname = $1::text),
           (SELECT min(nspname::text) FROM pg_namespace
            WHERE '"' || replace(nspname, '"', '""') || '"' = btrim($1::text)
               OR lower(nspname COLLATE "default") = lower(btrim($1::text))
            HAVING count(*) = 1),
           $1::text) AS schema,
         $2::bool AS writes_on,
         -- The numbers of the rules with read_only that use the deployment's own login here.
         $9::json AS read_only_rules
),

-- The schema of saved tools or NULL, and the names of the built-in tools.
saved_request AS (
  SELECT $7::text AS schema, $8::jsonb AS taken
),

extension_members AS (
  SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
),

user_schemas AS (
  SELECT n.oid, n.nspname::text AS schema, n.nspacl, n.nspowner
  FROM pg_namespace n
  WHERE {is_user_schema(n.nspname)}
    AND n.nspname = coalesce((SELECT schema FROM request), n.nspname)
    AND NOT EXISTS (
      SELECT FROM extension_members e WHERE e.classid = 'pg_namespace'::regclass AND e.objid = n.oid)
),

-- The rows in all the partitions of each partitioned table, as a jsonb object by its oid.
partitioned_rows AS MATERIALIZED (
  SELECT jsonb_object_agg(root, total)
  FROM (SELECT root, {rows_of_family} AS total
        FROM {families(SELECT oid FROM pg_class WHERE relkind = 'p')} family GROUP BY root) each_table
),

-- Tables, views and sequences. `family` names the root of a partition tree and is null outside one.
user_relations AS (
  SELECT c.oid, c.relnamespace, s.schema, format('%I.%I', s.schema, c.relname) AS name,
         CASE WHEN c.relispartition OR c.relkind = 'p'
              THEN pg_partition_root(c.oid)::text END AS family,
         c.relkind, c.relispartition, c.relhassubclass, c.relowner, c.relacl, c.reloptions,
         c.relrowsecurity, c.relforcerowsecurity, c.reltoastrelid, c.reloftype,
         coalesce(CASE c.relkind WHEN 'p' THEN ((TABLE partitioned_rows) ->> c.oid::text)::float8 ELSE {counted_rows(c)} END, 0) AS counted_rows
  FROM pg_class c
  JOIN user_schemas s ON s.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND NOT {is_private(c.relname)}
    AND NOT EXISTS (
      SELECT FROM extension_members e WHERE e.classid = 'pg_class'::regclass AND e.objid = c.oid)
),

-- `keys` leaves out INCLUDE columns, and holds 0 for an expression.
user_indexes AS (
  SELECT i.*, r.schema, r.name AS table_name, r.family, r.counted_rows,
         format('%I.%I', r.schema, c.relname) AS name, c.relname, c.relispartition, c.relkind,
         (SELECT amname FROM pg_am WHERE oid = c.relam) AS method,
         (i.indkey::int2[])[0:i.indnkeyatts - 1] AS keys,
         c.relpages * current_setting('block_size')::int8 AS last_known_bytes,
         format('DROP INDEX %s%I.%I;', CASE c.relkind WHEN 'i' THEN 'CONCURRENTLY ' END,
                r.schema, c.relname) AS drop_sql
  FROM pg_index i
  JOIN user_relations r ON r.oid = i.indrelid
  JOIN pg_class c ON c.oid = i.indexrelid
),

foreign_keys AS (
  SELECT k.oid, k.conname, k.conrelid, k.conkey, k.confrelid, k.confkey, k.conparentid,
         r.schema, r.name AS table_name, r.family, r.relkind, r.counted_rows,
         (SELECT string_agg(quote_ident(
                   (SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = key.attnum)),
                 ', ' ORDER BY key.n)
          FROM unnest(k.conkey) WITH ORDINALITY key(attnum, n)) AS columns
  FROM pg_constraint k
  JOIN user_relations r ON r.oid = k.conrelid
  WHERE k.contype = 'f'
),

-- The indexes that can find the rows referring to a given key.
foreign_key_indexes AS (
  SELECT k.oid AS foreign_key, i.indexrelid
  FROM foreign_keys k
  JOIN user_indexes i ON i.indrelid = k.conrelid
  WHERE i.indisvalid AND i.method <> 'brin'
    AND (i.keys[1:cardinality(k.conkey)] @> k.conkey OR i.indisunique AND i.keys <@ k.conkey)
    -- An index in another collation cannot answer the lookup.
    AND NOT EXISTS (
      SELECT FROM generate_series(1, least(cardinality(k.conkey), i.indnkeyatts)) n
      WHERE i.indcollation[n - 1] NOT IN (
        0, (SELECT attcollation FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = i.keys[n])))
    -- The lookup implies that its own columns are not null, and no other predicate.
    AND (i.indpred IS NULL OR strpos(regexp_replace(i.indpred::text, format(
           $$\{NULLTEST :arg \{VAR :varno 1 :varattno (%s) [^{}]*\} :nulltesttype 1|\{BOOLEXPR :boolop and$$,
           array_to_string(k.conkey, '|')), '', 'g'), '{') = 0)
),

-- A check adds this row if it rests on the counters of writes and scans, which a replica does not receive.
skipped_on_replica AS (
  SELECT 'skipped', NULL::text, NULL::text,
         'This server is a replica, and only the primary has the counters.',
         '-- Run the advisors on the primary.', 0, NULL::text, NULL::text
  WHERE pg_is_in_recovery()
),

-- The relations and functions that each view names.
view_uses AS (
  SELECT DISTINCT w.ev_class AS view, d.refclassid = 'pg_proc'::regclass AS is_function, d.refobjid AS used
  FROM pg_rewrite w
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
  WHERE w.ev_type = '1' AND d.refobjid <> w.ev_class
    AND d.refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass)
),

-- Relations that another relation's view, rule or policy names, or a function with a parsed body.
relations_built_on AS (
  SELECT DISTINCT d.refobjid AS oid FROM pg_depend d
  WHERE d.refclassid = 'pg_class'::regclass AND d.deptype = 'n'
    AND d.classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_proc'::regclass)
    AND NOT EXISTS (
      SELECT FROM pg_depend own
      WHERE (own.classid, own.objid, own.refobjid) = (d.classid, d.objid, d.refobjid) AND own.deptype IN ('a', 'i'))
),

invoker_views AS (
  SELECT oid FROM pg_class c WHERE {is_invoker_view(c)}
)
