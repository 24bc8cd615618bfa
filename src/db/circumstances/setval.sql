-- A BEGIN ATOMIC body is kept as a tree, in which the two forms of setval have these oids.
EXISTS (SELECT FROM pg_catalog.pg_proc p
        WHERE oid >= '16384' AND CASE prosrc WHEN '' THEN p::pg_catalog.text ~ ':funcid (1576|1765) '
                                             ELSE pg_catalog.strpos(pg_catalog.lower(prosrc), 'setval') > 0 END) AS has_setval_function
