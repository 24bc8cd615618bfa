-- Defines `edge`, which is pg_depend with a view in place of its rule and a default known by its column. The fences keep
-- the planner from hashing all of pg_rewrite and pg_attrdef for each object that is looked up.
edge AS NOT MATERIALIZED (
    SELECT refclassid, refobjid, refobjsubid, deptype,
           CASE WHEN rule.ev_class IS NOT NULL OR def.is_generated THEN 'pg_class'::regclass::oid ELSE classid END AS classid,
           coalesce(rule.ev_class, def.adrelid, objid) AS objid, coalesce(def.adnum, objsubid) AS objsubid
    FROM pg_depend
    LEFT JOIN LATERAL (SELECT ev_class FROM pg_rewrite WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND ev_type = '1' OFFSET 0) rule ON true
    LEFT JOIN LATERAL (SELECT adrelid, adnum, (SELECT attgenerated <> '' FROM pg_attribute WHERE attrelid = adrelid AND attnum = adnum) AS is_generated
                       FROM pg_attrdef WHERE classid = 'pg_attrdef'::regclass AND oid = objid OFFSET 0) def ON true
)
