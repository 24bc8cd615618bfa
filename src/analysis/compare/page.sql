-- This chooses one page of objects. $2 and $3 are the last classid and oid of the page before, $4 is a schema
-- or NULL, and $5 is the page's weight.
remaining AS MATERIALIZED (
    SELECT *, sum(weight) OVER (ORDER BY classid, oid) - weight AS weight_before
    FROM object
    -- Of what initdb made, only the schema public and the grants can differ.
    WHERE (classid, oid) > ($2::oid, $3::oid) AND (oid >= 16384 OR acl IS NOT NULL OR (classid, oid) = ('pg_namespace'::regclass, 2200))
      AND (namespace IN (SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_(toast|temp_)' OR nspname = 'information_schema')) IS NOT TRUE
      AND ($4::text IS NULL OR namespace = (SELECT oid FROM pg_namespace WHERE nspname = $4))
),
chosen AS MATERIALIZED (SELECT * FROM remaining WHERE weight_before < $5::int4),
