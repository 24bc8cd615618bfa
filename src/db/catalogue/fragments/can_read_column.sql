-- Whether the login can read the column of {relation} that has this {number}. The table is asked
-- first, because while a DROP commits its columns can be gone although it is still in the cache.
(has_table_privilege({relation}, 'SELECT') OR has_column_privilege({relation}, {number}, 'SELECT'))
