-- $3 lists a write's tables, each with whether it deletes and which columns it sets. This gives them, the
-- foreign keys that would act, and the tables that those reach in turn. If $4 is true, it gives instead
-- every key that refers to the listed tables. $1 and $2 are for {own_table}.
WITH RECURSIVE target AS MATERIALIZED (
    SELECT pg_catalog.to_regclass(name)::pg_catalog.oid AS oid, deletes, assigned, place
    FROM ROWS FROM (pg_catalog.json_to_recordset($3::pg_catalog.json) AS (name text, deletes bool, assigned name[]))
         WITH ORDINALITY AS listed(name, deletes, assigned, place)
),
-- A key to a partitioned table also acts for its partitions. This way round, no partition is locked.
foreign_key AS MATERIALIZED (
    SELECT oid, conrelid, confrelid, conkey, confkey, confdeltype, confupdtype,
           confrelid || ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(confrelid)) AS parents
    FROM pg_catalog.pg_constraint
    WHERE contype = 'f' AND conparentid = 0
      AND ($4::pg_catalog.bool OR confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd'))
),
-- Each way in which a table can change. `columns` is NULL where rows are deleted.
change (oid, columns, by_key, parent, is_after_delete) AS (
    SELECT oid, columns, 0::pg_catalog.oid, 0::pg_catalog.oid, false
    FROM target, LATERAL (SELECT NULL::pg_catalog.name[] WHERE deletes UNION ALL SELECT assigned WHERE assigned <> '{}') way(columns)
    UNION
    SELECT k.conrelid,
           CASE WHEN c.columns IS NOT NULL OR k.confdeltype <> 'c'
                THEN ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)) END,
           k.oid, c.oid, c.columns IS NULL
    FROM change c,
         LATERAL (SELECT ARRAY(SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(c.oid)) AS oids OFFSET 0) above,
         foreign_key k
    WHERE (c.oid = ANY (k.parents) OR k.confrelid = ANY (above.oids))
      AND CASE WHEN $4::pg_catalog.bool THEN c.by_key = 0
               WHEN c.columns IS NULL THEN k.confdeltype IN ('c', 'n', 'd')
               WHEN k.confupdtype IN ('c', 'n', 'd')
               THEN EXISTS (SELECT FROM pg_catalog.pg_attribute
                            WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey) AND (attname = ANY (c.columns) OR attgenerated <> ''))
          END
)
SELECT (SELECT pg_catalog.to_json(found) FROM ({own_table}) found) AS own_table,
       pg_catalog.current_setting('server_version_num')::pg_catalog.int4 >= 180000 AS returns_old,
       pg_catalog.has_function_privilege('pg_catalog.set_config(pg_catalog.text, pg_catalog.text, pg_catalog.bool)', 'EXECUTE') AS may_set,
       ({written}) AS written,
       (SELECT pg_catalog.json_agg(oid::pg_catalog.int8 ORDER BY place) FROM target) AS targets,
       (SELECT coalesce(pg_catalog.json_agg(pg_catalog.json_build_object(
                   'parent', c.parent::pg_catalog.int8, 'child', k.conrelid::pg_catalog.int8, 'is_after_delete', c.is_after_delete,
                   'action', CASE WHEN c.is_after_delete THEN k.confdeltype ELSE k.confupdtype END,
                   'acts', k.confdeltype IN ('c', 'n', 'd') OR k.confupdtype IN ('c', 'n', 'd'),
                   'pairs', (SELECT pg_catalog.json_agg(ARRAY[own.attname, theirs.attname])
                             FROM pg_catalog.generate_subscripts(k.conkey, 1) n, pg_catalog.pg_attribute own, pg_catalog.pg_attribute theirs
                             WHERE (own.attrelid, own.attnum, theirs.attrelid, theirs.attnum) = (k.conrelid, k.conkey[n], k.confrelid, k.confkey[n])))), '[]')
        FROM (SELECT DISTINCT by_key, parent, is_after_delete FROM change) c JOIN foreign_key k ON k.oid = c.by_key) AS edges,
       (SELECT coalesce(pg_catalog.json_agg(one), '[]') FROM (
            SELECT c.oid::pg_catalog.int8 AS oid,
                   (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = relnamespace) AS schema,
                   relname AS name, relkind AS kind, relhasrules AS has_rules, {is_private(relname)} AS is_ours,
                   (SELECT pg_catalog.json_agg(pg_catalog.json_build_object(
                               'name', attname, 'is_generated', attgenerated <> '', 'is_always_identity', attidentity = 'a',
                               'type', pg_catalog.concat((SELECT typname FROM pg_catalog.pg_type WHERE oid = atttypid), ' ', atttypmod)) ORDER BY attnum)
                    FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns,
                   {row_key(c.oid)} AS key,
                   relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) AS has_heirs,
                   pg_catalog.has_schema_privilege(relnamespace, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AS may_read,
                   pg_catalog.has_any_column_privilege(c.oid, 'UPDATE') AS may_lock,
                   pg_catalog.row_security_active(c.oid) AS is_filtered,
                   {reading_narrows(c.oid)} AS reading_narrows,
                   -- Such a member could read our copy, where no policy holds it back.
                   relrowsecurity AND EXISTS (
                       SELECT FROM pg_catalog.pg_roles reader, pg_catalog.pg_roles everything
                       WHERE everything.rolname = 'pg_read_all_data' AND reader.oid <> everything.oid
                         AND NOT (reader.rolsuper OR reader.rolbypassrls) AND pg_catalog.pg_has_role(reader.oid, everything.oid, 'MEMBER')
                         AND (relforcerowsecurity OR NOT pg_catalog.pg_has_role(reader.oid, relowner, 'USAGE'))) AS has_bound_reader,
                   -- Each entry says whether a trigger fires after its rows have changed.
                   ARRAY(SELECT DISTINCT tgtype & 2 = 0 FROM pg_catalog.pg_trigger
                         WHERE NOT tgisinternal AND tgenabled <> 'D'
                           AND (tgrelid = c.oid OR relkind = 'p' AND c.oid IN (SELECT pg_catalog.pg_partition_ancestors(tgrelid)))) AS triggers
            FROM pg_catalog.pg_class c
            WHERE c.oid = ANY (ARRAY(SELECT oid FROM target UNION SELECT oid FROM change))) one) AS tables
