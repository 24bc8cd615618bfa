-- Of the view `c`. It is shown line by line, so far more of it is of use than of other texts.
CASE WHEN c.relkind NOT IN ('v', 'm') THEN NULL
     WHEN c.is_locked OR EXISTS (SELECT FROM pg_rewrite r JOIN needs_locked n ON n.classid = r.tableoid AND n.objid = r.oid
                                 WHERE r.ev_class = c.oid AND r.ev_type = '1') THEN '[locked]'
     ELSE left(pg_get_viewdef(c.oid, is_pretty), greatest(most, 1000000)) END
