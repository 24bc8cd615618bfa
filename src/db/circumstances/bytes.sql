EXISTS (SELECT FROM pg_catalog.pg_attribute
        WHERE attrelid = ANY (ARRAY(SELECT oid FROM pg_catalog.pg_class WHERE relname = ANY ({names})))
          AND (SELECT innermost FROM {type_layers(atttypid)} layers) = '17')
OR EXISTS (SELECT FROM pg_catalog.pg_proc
           WHERE proname = ANY ({names}) AND (prorettype = '17' AND proname <> ALL ('{min,max}')
                                              OR oid >= '16384' AND '17' = ANY (proargtypes)))
OR 'bytea' = ANY ({names}) AS involves_bytes
