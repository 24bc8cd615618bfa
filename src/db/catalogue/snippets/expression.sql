-- Of the column `a`. A default names no column, so it prints without the table and its lock.
(SELECT CASE WHEN (a.attgenerated <> '' AND (a.attrelid IN (TABLE locked)) IS NOT FALSE)
               OR EXISTS (SELECT FROM needs_locked WHERE classid = d.tableoid AND objid = d.oid) THEN '[locked]'
             ELSE left(pg_get_expr(adbin, CASE a.attgenerated WHEN '' THEN 0 ELSE adrelid END, is_pretty), most) END
 FROM pg_attrdef d, printing WHERE adrelid = a.attrelid AND adnum = a.attnum)
