-- The stored queries of the views in $1, and the bodies of the routines in $2.
SELECT to_json(ev_class::int8) AS oid, ev_action::text AS text FROM pg_rewrite WHERE ev_class = ANY ($1::oid[]) AND ev_type = '1'
UNION ALL
SELECT to_json(oid::int8), prosrc FROM pg_proc WHERE oid = ANY ($2::oid[])
