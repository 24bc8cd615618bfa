-- The default of {attribute}, a row of pg_attribute, or the expression that generates it. It needs
-- `printing` and `locked`. A default names no column, so it prints without the table and its lock.
(SELECT CASE WHEN ({attribute}.attgenerated <> '' AND ({attribute}.attrelid IN (TABLE locked)) IS NOT FALSE)
               OR EXISTS (SELECT FROM needs_locked WHERE classid = d.tableoid AND objid = d.oid) THEN '[locked]'
             ELSE left(pg_get_expr(adbin, CASE {attribute}.attgenerated WHEN '' THEN 0 ELSE adrelid END, is_pretty), most) END
 FROM pg_attrdef d, printing WHERE adrelid = {attribute}.attrelid AND adnum = {attribute}.attnum)
