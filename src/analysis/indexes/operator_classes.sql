-- Lists the operator classes, other than a B-tree's, that serve the operator $2 on the type with
-- oid $1.
-- $3 says whether the indexed value is on the operator's right, and $4 is 's' to search or 'o' to
-- order. The best class comes first.
WITH indexed AS (
    SELECT CASE t.oid WHEN 'varchar'::regtype THEN 'text'::regtype WHEN 'cidr'::regtype THEN 'inet'::regtype ELSE t.oid END AS oid,
           t.typname, t.typtype, t.typcategory
    FROM pg_type t
    WHERE t.oid = $1::oid
)
SELECT c.oid, m.amname AS method, indexed.typname AS type_name,
       CASE WHEN c.opcdefault THEN ''
            WHEN n.nspname IN ('pg_catalog', 'public') THEN format(' %I', c.opcname)
            ELSE format(' %I.%I', n.nspname, c.opcname) END AS spelling
FROM indexed, pg_opclass c
JOIN pg_am m ON m.oid = c.opcmethod
JOIN pg_namespace n ON n.oid = c.opcnamespace
WHERE m.amname IN ('hnsw', 'gin', 'gist', 'ivfflat')
  AND (c.opcintype = indexed.oid
       OR c.opcintype::regtype::text = CASE WHEN indexed.typcategory = 'A' THEN 'anyarray'
                                            WHEN indexed.typtype = 'r' THEN 'anyrange'
                                            WHEN indexed.typtype = 'm' THEN 'anymultirange' END)
  AND EXISTS (SELECT FROM pg_amop a
              JOIN pg_operator o ON o.oid = a.amopopr
              JOIN pg_operator written ON written.oid = CASE WHEN $3::bool THEN o.oprcom ELSE o.oid END
              WHERE a.amopfamily = c.opcfamily AND a.amoplefttype = c.opcintype
                AND a.amoppurpose::text = $4 AND written.oprname::text = $2)
-- jsonb_path_ops serves fewer operators than the default, and is smaller and quicker for those.
ORDER BY array_position(ARRAY['hnsw', 'gin', 'gist', 'ivfflat'], m.amname::text),
         c.opcname = 'jsonb_path_ops' DESC, c.opcdefault DESC, c.opcname
