SELECT ARRAY[classid, oid] AS id, part_kind, part, aspect, is_locked OR is_withheld AS is_unread,
       -- A very long text is cut, and its digest stands for the rest.
       CASE WHEN length(definition) <= 1000000 OR aspect LIKE '% model' THEN definition
            ELSE left(definition, 1000000) || ' [cut: SHA-256 ' || encode(sha256(convert_to(definition, getdatabaseencoding())), 'hex') || ']'
       END AS definition
FROM entry
