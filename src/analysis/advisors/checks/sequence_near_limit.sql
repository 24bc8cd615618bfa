-- Values are multiplied by `direction`, so that a descending sequence reads as an ascending one.
WITH feeds AS (
  SELECT objid AS sequence, refobjid AS attrelid, refobjsubid AS attnum FROM pg_depend
  WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
    AND refobjsubid > 0 AND objid IN (SELECT seqrelid FROM pg_sequence)
  UNION
  SELECT d.refobjid, a.adrelid, a.adnum FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
  WHERE d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass AND d.deptype = 'n'
),
narrow_columns AS (
  SELECT f.sequence, format('%s.%I', a.attrelid::regclass, a.attname) AS name, a.atttypid,
         CASE a.attlen WHEN 2 THEN 32767 ELSE 2147483647 END AS type_limit,
         format(E'%s-- Widen the columns that refer to it too.\nALTER TABLE %s ALTER COLUMN %I TYPE bigint;',
                (SELECT cost FROM retyping), a.attrelid::regclass, a.attname) AS widen_sql,
         a.attrelid, coalesce(pinned.doubt, CASE WHEN d.domain IS NOT NULL
           THEN 'As a plain bigint, the column would lose the checks and the default of its domain.' END) AS doubt
  FROM feeds f
  JOIN pg_attribute a USING (attrelid, attnum)
  LEFT JOIN domain_bases d ON d.domain = a.atttypid
  LEFT JOIN pinned_columns pinned ON pinned.attrelid = a.attrelid AND pinned.attname = a.attname
  WHERE a.attinhcount = 0 AND coalesce(d.base, a.atttypid) IN ('int2'::regtype, 'int4'::regtype)
),
sequences AS (
  SELECT r.oid, r.schema, r.name, s.seqstart, s.seqcycle, sign(s.seqincrement::numeric) AS direction,
         CASE WHEN s.seqincrement > 0 THEN s.seqmin ELSE -s.seqmax::numeric END AS first,
         CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE -s.seqmin::numeric END AS last,
         has_sequence_privilege(s.seqrelid, 'SELECT, USAGE') AS readable,
         r.oid IN (TABLE locked_relations) AS is_locked,
         -- A limit short of its type's was set on purpose.
         CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE -(s.seqmin + 1) END
           < CASE s.seqtypid WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647
                             ELSE 9223372036854775807 END AS is_capped
  FROM pg_sequence s JOIN user_relations r ON r.oid = s.seqrelid
),
-- Reading a sequence locks it until the transaction ends, and a full lock table fails other
-- sessions. So at most a quarter of it is used, on narrow and busy sequences first.
chosen AS (
  SELECT * FROM sequences WHERE readable AND NOT is_locked
  ORDER BY last > 2147483648 AND oid NOT IN (SELECT sequence FROM narrow_columns),
           pg_stat_get_blocks_fetched(oid) DESC, oid
  LIMIT current_setting('max_locks_per_transaction')::int * greatest(current_setting('max_connections')::int, 8) / 4
),
measured AS MATERIALIZED (
  -- The size of a dropped sequence is null, where its last value is an error.
  SELECT *, CASE WHEN pg_relation_size(oid) IS NOT NULL
                 THEN direction * coalesce(pg_sequence_last_value(oid), seqstart) END AS reached
  FROM chosen
)
SELECT CASE WHEN used.share >= 0.9 THEN 'error' ELSE 'warning' END, s.schema, coalesce(c.name, s.name),
       format('%s has used %s%% of its range: it is at %s, and cannot go past %s.',
              coalesce(c.name || ' (' || c.atttypid::regtype || '), fed by ' || s.name || ',', 'Sequence ' || s.name),
              floor(used.share * 100), s.direction * s.reached, s.direction * bound.last),
       CASE WHEN bound.last >= 9223372036854775807
            THEN '-- No integer type is wider. Restart the sequence in a range that holds no rows.'
            ELSE concat_ws(E'\n', CASE WHEN s.last >= c.type_limit THEN c.widen_sql END,
                           CASE WHEN s.last = bound.last OR NOT (s.is_capped OR s.seqcycle)
                                THEN format('ALTER SEQUENCE %s AS bigint NO %s;', s.name,
                                            CASE s.direction WHEN 1 THEN 'MAXVALUE' ELSE 'MINVALUE' END) END) END,
       used.share, NULL,
       CASE WHEN bound.last >= 9223372036854775807 THEN NULL
            WHEN s.is_capped AND s.last = bound.last
            THEN 'Its limit was set on purpose, perhaps to fit a format or to keep clear of another range. Check that larger values are safe.'
            WHEN s.last >= c.type_limit THEN coalesce(c.doubt, typed.doubt) END
FROM measured s
LEFT JOIN narrow_columns c ON c.sequence = s.oid
LEFT JOIN type_bound_tables typed ON typed.oid = c.attrelid,
     LATERAL (SELECT least(s.last, c.type_limit + (s.direction < 0)::int::int8)) bound(last),
     LATERAL (SELECT CASE WHEN bound.last > 0 THEN greatest(s.first, 0) ELSE s.first END) origin(first),
     LATERAL (SELECT (s.reached - origin.first) / greatest(bound.last - origin.first, 1)) used(share)
WHERE used.share >= 0.75 AND NOT (s.seqcycle AND s.last = bound.last)
UNION ALL
SELECT 'skipped', NULL, NULL, format('The login may not read %s of the sequences.', count(*)),
       format('GRANT SELECT ON ALL SEQUENCES IN SCHEMA %s TO %I;',
              array_to_string((array_agg(DISTINCT quote_ident(schema)))[1:20], ', '), current_user),
       0, NULL, NULL
FROM sequences WHERE NOT readable HAVING count(*) > 0
UNION ALL
SELECT 'skipped', NULL, NULL,
       format('Of %s sequences, only the %s narrowest and busiest were read, because each takes a lock.',
              count(*), (SELECT count(*) FROM chosen)),
       '-- Check one schema at a time, or look at pg_sequences.', 0, NULL, NULL
FROM sequences WHERE readable AND NOT is_locked HAVING count(*) > (SELECT count(*) FROM chosen)
UNION ALL
SELECT 'skipped', NULL, NULL, format(reason, count(*), array_to_string((array_agg(name ORDER BY name))[1:3], ', ')),
       advice, 0, NULL, NULL
FROM sequences, lock_wording WHERE readable AND is_locked GROUP BY reason, advice
