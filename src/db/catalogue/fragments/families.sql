-- A subquery of all that a query on each of the {roots} reads: the table itself, its partitions and
-- the tables that inherit from it. {roots} is a query of oids. Each row has its `root`, the columns
-- of pg_class, and `counted_rows`. pg_partition_tree would do the same, but locks every partition.
(WITH RECURSIVE descendant (root, oid) AS (
     SELECT oid, oid FROM ({roots}) AS given (oid)
     UNION
     SELECT root, inhrelid FROM descendant JOIN pg_inherits ON inhparent = descendant.oid)
 SELECT root, member.*, {counted_rows(member)} AS counted_rows
 FROM descendant,
      -- The fence keeps the planner from reading all of pg_class for a family of one.
      LATERAL (SELECT * FROM pg_class WHERE oid = descendant.oid OFFSET 0) member)
