-- This follows family.sql and the catalogue's model, and ends the statement. It adds what other relations
-- have to do with this one. That grows with the database, so only the first $2 of each list are spelled out.
--
-- `reading_view` has the views that read the table, at a `distance` of 1 if they do so directly.
reading_view AS MATERIALIZED (
    SELECT oid, 0 AS distance FROM subject
    UNION
    SELECT r.ev_class, least(distance + 1, 2)
    FROM reading_view v,
         LATERAL (SELECT DISTINCT objid FROM pg_depend
                  WHERE refclassid = 'pg_class'::regclass AND refobjid = v.oid AND classid = 'pg_rewrite'::regclass) d,
         -- The fence keeps the planner from reading all of pg_rewrite at each step.
         LATERAL (SELECT ev_class FROM pg_rewrite WHERE oid = d.objid AND ev_type = '1' AND ev_class <> v.oid OFFSET 0) r
),
relative AS (
    SELECT 'dependent_views' AS list, oid, min(distance) AS distance FROM reading_view WHERE distance > 0 GROUP BY oid
    UNION ALL
    SELECT 'inherited_by', oid, CASE WHEN oid IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = (SELECT oid FROM subject)) THEN 1 ELSE 2 END
    FROM family WHERE NOT shares_keys
),
entry AS MATERIALIZED (
    SELECT *, row_number() OVER (PARTITION BY list ORDER BY distance, name, oid) AS place, count(*) OVER (PARTITION BY list) AS total
    FROM (SELECT 'foreign_keys' AS list, oid, NULL::name AS name, NULL::int4 AS distance, child, parent, is_on_partition
          FROM foreign_key WHERE child = (SELECT oid FROM subject)
          UNION ALL
          SELECT 'referenced_by', oid, (SELECT relname FROM pg_class WHERE oid = child), NULL, child, parent, is_on_partition
          FROM foreign_key WHERE parent = (SELECT oid FROM subject)
          UNION ALL
          SELECT list, r.oid, c.relname, distance, NULL, NULL, NULL
          -- The fence keeps the planner from reading all of pg_class.
          FROM relative r, LATERAL (SELECT relname, relnamespace FROM pg_class WHERE oid = r.oid OFFSET 0) c
          WHERE {can_read(r.oid, c.relnamespace)}) every_list
),
-- The owner's own rights go without saying. A column that the login cannot read is not named here either.
granted AS (
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role, columns, is_grantable,
           array_agg(privilege_type ORDER BY array_position('{SELECT,INSERT,UPDATE,DELETE}', privilege_type), privilege_type) AS privileges
    FROM (SELECT grantee, privilege_type, is_grantable, array_agg(attname ORDER BY attnum) FILTER (WHERE attnum > 0) AS columns
          FROM (SELECT DISTINCT attname, attnum, grantee, privilege_type, is_grantable
                FROM pg_class c,
                     LATERAL (SELECT NULL::name, 0, relacl
                              UNION ALL
                              SELECT attname, attnum, attacl FROM pg_attribute
                              WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND {can_read_column(attrelid, attnum)}
                     ) held(attname, attnum, acl), aclexplode(acl)
                WHERE c.oid = (SELECT oid FROM subject) AND grantee <> relowner) each_right
          GROUP BY grantee, privilege_type, is_grantable, attnum > 0) each_privilege
    GROUP BY grantee, columns, is_grantable
),
item AS (
    SELECT e.list, e.place, e.total, CASE
        WHEN e.distance IS NOT NULL THEN
            json_build_object('name', (SELECT name FROM relation_name WHERE oid = e.oid),
                              'kind', (SELECT relkind FROM pg_class WHERE oid = e.oid),
                              'direct', e.distance = 1)
        ELSE (SELECT (
            SELECT json_build_object(
                       'name', conname,
                       'table', (SELECT name FROM relation_name WHERE oid = e.child),
                       'columns', ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                                        WHERE attrelid = conrelid AND attnum = ANY (conkey) ORDER BY array_position(conkey, attnum)),
                       'referenced_table', (SELECT name FROM relation_name WHERE oid = e.parent),
                       'referenced_columns', ARRAY(SELECT quote_ident(attname) FROM pg_attribute
                                                   WHERE attrelid = confrelid AND attnum = ANY (confkey) ORDER BY array_position(confkey, attnum)),
                       'on_delete', (actions ->> confdeltype::text)
                                    || coalesce(' (' || (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                                                         WHERE attrelid = conrelid AND attnum = ANY (confdelsetcols)) || ')', ''),
                       'on_update', actions ->> confupdtype::text,
                       'options', array_remove(ARRAY[
                           CASE WHEN conperiod THEN 'PERIOD' END,
                           CASE confmatchtype WHEN 'f' THEN 'MATCH FULL' END,
                           CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' WHEN condeferrable THEN 'DEFERRABLE' END,
                           CASE WHEN NOT conenforced THEN 'NOT ENFORCED' END], NULL),
                       'triggers_disabled', EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled IN ('D', 'R')),
                       'valid', convalidated,
                       'on_partitions_only', e.is_on_partition)
            FROM pg_constraint k,
                 (SELECT '{"c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT", "r": "RESTRICT"}'::json AS actions) known
            WHERE k.oid = e.oid) FROM older)
        END AS item
    FROM entry e
    WHERE e.place <= $2::int4
    UNION ALL
    (SELECT 'grants', row_number() OVER (ORDER BY role, columns NULLS FIRST, is_grantable), count(*) OVER (),
            json_build_object('role', role, 'privileges', privileges, 'columns', columns, 'grantable', is_grantable)
     FROM granted ORDER BY 2 LIMIT $2::int4)
)
SELECT (TABLE resolution) AS candidates,
       (SELECT model FROM relation_model) AS relation,
       (SELECT json_build_object(
            'owner', (SELECT relowner::regrole::text FROM pg_class WHERE oid = s.oid),
            'estimated_rows', (SELECT {rows_of_family}::int8::text FROM family),
            'partitions', (SELECT count(*) FROM family WHERE relkind <> 'p'),
            'partition_triggers', (SELECT coalesce(sum((SELECT count(*) FROM pg_trigger
                                                        WHERE tgrelid = f.oid AND NOT tgisinternal AND tgparentid = 0)), 0)
                                   FROM family f WHERE shares_keys AND f.oid <> s.oid),
            'parents', ARRAY(SELECT (SELECT name FROM relation_name WHERE oid = inhparent) FROM pg_inherits
                             WHERE inhrelid = s.oid AND {can_read(inhparent, (SELECT relnamespace FROM pg_class WHERE oid = inhparent))}
                             ORDER BY inhseqno),
            'rows_are_filtered', row_security_active(s.oid),
            'lists', (SELECT coalesce(json_object_agg(list, content), '{}')
                      FROM (SELECT list, json_build_object('total', total, 'items', json_agg(item ORDER BY place)) AS content
                            FROM item GROUP BY list, total) each_list))
        FROM subject s) AS surroundings,
       {code_sources((SELECT oid FROM subject))} AS code_sources,
       (SELECT {was_dropped(oid)} FROM subject) AS is_dropped
