-- Gives the definitions of the indexes in $1, for the tables that the login can read and no one has locked.
SELECT coalesce(json_agg(json_build_array(indexrelid::int8, left(pg_get_indexdef(indexrelid), 1000))), '[]')::text AS packed
FROM (SELECT indexrelid FROM pg_index
      WHERE indexrelid IN (SELECT unnest($1::oid[])) AND indrelid NOT IN (TABLE locked) AND indexrelid NOT IN (TABLE locked)
        AND has_table_privilege(indrelid, 'SELECT') OFFSET 0) wanted
