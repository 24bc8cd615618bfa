-- Whether a caller who typed {given} means the schema with this {name}. The name may be in quotes.
-- It may also be in the wrong case, unless another schema is spelled exactly as it was typed.
({given} IN ({name}, '"' || replace({name}, '"', '""') || '"')
 OR (lower({name} COLLATE "default") = lower(btrim({given})) AND NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = {given})))
