-- The table and its partitions. pg_partition_tree would lock every one of them.
family AS (
    SELECT c.oid, c.relkind, c.known_rows FROM counted c WHERE c.oid = (SELECT oid FROM subject)
    UNION ALL
    SELECT c.oid, c.relkind, c.known_rows
    FROM family
    JOIN pg_inherits i ON i.inhparent = family.oid
    JOIN counted c ON c.oid = i.inhrelid
    WHERE family.relkind = 'p'
),
declared_key AS (
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND (conrelid IN (SELECT oid FROM family) OR confrelid IN (SELECT oid FROM family))
),
