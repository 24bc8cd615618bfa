-- The names of the columns that tell the rows of {relation} apart, in their index's order. They are those of its
-- primary key, or else of a plain unique index on columns that cannot be NULL. The array is empty if there is neither.
ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = {relation} AND attnum = part)
      FROM pg_catalog.unnest((
          SELECT (indkey::pg_catalog.int2[])[:indnkeyatts - 1] FROM pg_catalog.pg_index
          WHERE indrelid = {relation} AND indisunique AND indisvalid AND NOT indisexclusion AND indpred IS NULL AND indexprs IS NULL
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_attribute
                            WHERE attrelid = indrelid AND attnum = ANY ((indkey::pg_catalog.int2[])[:indnkeyatts - 1]) AND NOT attnotnull)
          ORDER BY indisprimary DESC, indnkeyatts, indexrelid LIMIT 1)) part)
