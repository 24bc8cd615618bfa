-- The partition key of {class}, a row of pg_class that also has `is_locked`. It needs `printing`.
CASE WHEN {class}.relkind <> 'p' THEN NULL WHEN {class}.is_locked THEN '[locked]' ELSE left(pg_get_partkeydef({class}.oid), most) END
