-- The query of the view {class}, a row of pg_class that also has `is_locked`. It needs `printing`.
-- A query is shown line by line, so far more of it is kept than of other texts.
CASE WHEN {class}.relkind NOT IN ('v', 'm') THEN NULL
     WHEN {class}.is_locked OR EXISTS (SELECT FROM pg_rewrite r JOIN needs_locked n ON n.classid = r.tableoid AND n.objid = r.oid
                                 WHERE r.ev_class = {class}.oid AND r.ev_type = '1') THEN '[locked]'
     ELSE left(pg_get_viewdef({class}.oid, is_pretty), greatest(most, 1000000)) END
