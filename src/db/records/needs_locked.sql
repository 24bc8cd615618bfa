-- The views, policies, checks and other expressions that cannot be printed without opening a
-- locked relation, be it only for its row type. That of their own table is not counted.
SELECT d.classid, d.objid
FROM pg_depend d
WHERE EXISTS (TABLE locked) AND d.deptype = 'n'
  AND (CASE d.refclassid
       WHEN 'pg_class'::regclass THEN d.refobjid
       WHEN 'pg_type'::regclass THEN (SELECT coalesce(element.typrelid, t.typrelid)
                                      FROM pg_type t LEFT JOIN pg_type element ON element.oid = t.typelem
                                      WHERE t.oid = d.refobjid)
       ELSE 0 END IN (TABLE locked)) IS NOT FALSE
  -- A default only names its sequence.
  AND NOT (d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_class'::regclass
           AND (SELECT relkind = 'S' FROM pg_class WHERE oid = d.refobjid))
