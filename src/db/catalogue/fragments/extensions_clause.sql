-- The DEPENDS ON EXTENSION clause of the object with this {classid} and {objid}, or NULL.
(SELECT 'DEPENDS ON EXTENSION ' || string_agg((SELECT quote_ident(extname) FROM pg_extension WHERE oid = refobjid), ', '
                                              ORDER BY (SELECT extname FROM pg_extension WHERE oid = refobjid))
 FROM pg_depend WHERE classid = {classid} AND objid = {objid} AND deptype = 'x')
