-- $2 and $3 the classids and oids to read.
chosen AS MATERIALIZED (
    SELECT o.* FROM unnest($2::oid[], $3::oid[]) given (classid, oid),
                    LATERAL (SELECT * FROM object WHERE classid = given.classid AND oid = given.oid OFFSET 0) o
),
