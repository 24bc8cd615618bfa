-- Whether a query can find NULL in {attribute}, a row of pg_attribute whose type has the {layers}
-- that {type_layers} gives. Rows from before a NOT NULL that is not validated may hold NULL. A NOT
-- NULL domain counts only in a table, because an outer join in a view can put NULL into one.
(NOT ({attribute}.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = {attribute}.attrelid AND contype = 'n'
                                               AND conkey[1] = {attribute}.attnum AND NOT convalidated)
      OR {layers}.is_not_null AND (SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = {attribute}.attrelid) IS TRUE))
