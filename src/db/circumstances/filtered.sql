CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_class
                  WHERE relname = ANY ({names}) AND (relrowsecurity OR relkind = 'v' AND oid >= '16384'))
       OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE proname = ANY ({names}) AND oid >= '16384')
     THEN pg_catalog.query_to_xml(pg_catalog.format($sql${follow} {mark}$sql$, {names}), false, true, '')
END AS filtered
