-- $2 and $3 are the classids and oids to read. The fence keeps the planner from listing every object in the
-- database to find these few.
chosen AS MATERIALIZED (
    SELECT o.* FROM unnest($2::oid[], $3::oid[]) given (classid, oid),
                    LATERAL (SELECT * FROM object WHERE classid = given.classid AND oid = given.oid OFFSET 0) o
),
