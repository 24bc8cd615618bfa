-- What a script may rely on, or must allow for, beside the objects that are compared.
SELECT ARRAY(SELECT oid::regrole::text FROM pg_roles) AS roles,
       ARRAY(SELECT quote_ident(spcname) FROM pg_tablespace) AS tablespaces,
       ARRAY(SELECT quote_ident(nspname) FROM pg_namespace WHERE oid >= 16384 OR oid = 2200) AS schemas,
       ARRAY(SELECT (SELECT quote_ident(extname) FROM pg_extension WHERE oid = refobjid) FROM pg_depend
             WHERE refclassid = 'pg_extension'::regclass AND classid = 'pg_class'::regclass AND deptype = 'e'
               AND (SELECT relkind = 'r' FROM pg_class WHERE oid = objid)) AS extensions_with_tables,
       (SELECT coalesce(json_object_agg(quote_ident(name), comment), '{}') FROM pg_available_extensions WHERE $1::bool) AS available_extensions,
       ARRAY(SELECT json_build_array(format_type(castsource, NULL), format_type(casttarget, NULL), castcontext <> 'e') FROM pg_cast) AS casts,
       ARRAY(SELECT json_build_object(
                 'schema', nullif(defaclnamespace, 0)::regnamespace::text, 'letter', defaclobjtype,
                 'takes_away', defaclnamespace = 0 AND NOT defaclacl @> acldefault(translate(defaclobjtype::text, 'S', 's')::"char", defaclrole),
                 'grantees', ARRAY(SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                                   FROM aclexplode(nullif(defaclacl, '{}')) WHERE grantee <> defaclrole))
             FROM pg_default_acl) AS default_grants
