-- Of the relation `c`.
CASE WHEN c.relkind <> 'p' THEN NULL WHEN c.is_locked THEN '[locked]' ELSE left(pg_get_partkeydef(c.oid), most) END
