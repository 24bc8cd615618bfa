WITH RECURSIVE {search_path},
{visible_routine},
-- Everything that has a definition. `relation` is the table or view
-- whose rights decide whether it is shown, and whose model holds it.
object AS NOT MATERIALIZED (
    SELECT CASE WHEN relkind = 'S' THEN 'sequence' WHEN relkind IN ('i', 'I') THEN 'index' ELSE 'relation' END AS sort,
           tableoid AS classid, oid, relnamespace AS namespace, relname AS name, relispartition AS is_copy,
           CASE WHEN relkind IN ('i', 'I') THEN (SELECT indrelid FROM pg_index WHERE indexrelid = c.oid)
                WHEN relkind <> 'S' THEN oid
                WHEN NOT has_table_privilege(oid, 'SELECT')
                THEN coalesce((SELECT refobjid FROM pg_depend
                               WHERE classid = c.tableoid AND objid = c.oid AND refclassid = c.tableoid AND deptype IN ('a', 'i')
                                 AND has_column_privilege(refobjid, refobjsubid::int2, 'SELECT') LIMIT 1),
                              CASE WHEN NOT has_sequence_privilege(oid, 'USAGE') THEN oid END)
           END AS relation
    FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S', 'i', 'I') AND relpersistence <> 't'
    UNION ALL
    SELECT 'routine', classid, oid, pronamespace, proname, false, NULL FROM visible_routine
    UNION ALL
    SELECT 'type', tableoid, oid, typnamespace, typname, false, NULL FROM pg_type t
    WHERE typtype IN ('e', 'd', 'r') OR (typtype = 'c' AND (SELECT relkind = 'c' FROM pg_class WHERE oid = t.typrelid))
    UNION ALL
    SELECT 'trigger', tableoid, oid, (SELECT relnamespace FROM pg_class WHERE oid = tgrelid), tgname, tgparentid <> 0, tgrelid
    FROM pg_trigger WHERE NOT tgisinternal
),
visible_object AS NOT MATERIALIZED (
    SELECT *, (SELECT nspname FROM pg_namespace WHERE oid = namespace) AS schema
    FROM object
    WHERE has_schema_privilege(namespace, 'USAGE') AND (relation IS NULL OR has_any_column_privilege(relation, 'SELECT'))
),
