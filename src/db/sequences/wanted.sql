-- The sequences that the login can set, out of a JSON list of names. JSON's null is all of them.
SELECT s.*, pg_catalog.format('%s.%I', relnamespace::regnamespace, relname) AS relation,
       pg_catalog.pg_has_role(relowner, 'USAGE') AS is_owned
FROM pg_catalog.pg_sequence s JOIN pg_catalog.pg_class c ON c.oid = seqrelid
WHERE relpersistence <> 't' AND pg_catalog.has_schema_privilege(relnamespace, 'USAGE')
  AND pg_catalog.has_sequence_privilege(seqrelid, 'UPDATE')
  AND ({wanted} = 'null' OR seqrelid = ANY (ARRAY(
      SELECT coalesce(objid, pg_catalog.to_regclass(named.relation)::oid)
      FROM pg_catalog.json_to_recordset(nullif({wanted}, 'null')::json) AS named (relation text, "column" name)
      LEFT JOIN pg_catalog.pg_attribute ON attrelid = pg_catalog.to_regclass(named.relation) AND attname = "column"
      LEFT JOIN pg_catalog.pg_depend ON refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = attrelid
                                    AND refobjsubid = attnum AND classid = refclassid)))
ORDER BY seqrelid
