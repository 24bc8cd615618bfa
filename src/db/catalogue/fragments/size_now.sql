-- A subquery of one row: the `pages` and `rows` that {class}, a row of pg_class, has now, and whether
-- it `is_analysed`. It needs `locked`, and for a locked table goes by the pages that were last seen.
--
-- The rows are estimated as the planner does it: the rows per page at the last count, times the
-- pages there are now. Without a count, a page is taken to be full of rows that have a header of
-- 28 bytes and 32 bytes in each column of varying length.
(SELECT pages, counted IS NOT NULL AND ({class}.relpages > 0 OR pages = 0) AS is_analysed,
        CASE WHEN pages = 0 THEN 0
             WHEN counted IS NOT NULL AND {class}.relpages > 0 THEN round(pages * counted / {class}.relpages)
             ELSE round(pages * current_setting('block_size')::float8
                        / (SELECT 28 + coalesce(sum(CASE WHEN attlen > 0 THEN attlen ELSE 32 END), 0)
                           FROM pg_attribute WHERE attrelid = {class}.oid AND attnum > 0 AND NOT attisdropped))
        END AS rows
 FROM (SELECT {counted_rows({class})} AS counted,
              coalesce(CASE WHEN {class}.oid NOT IN (TABLE locked) THEN pg_relation_size({class}.oid) END
                       / current_setting('block_size')::float8, {class}.relpages) AS pages) measured)
