-- The name of {role}, which owns something. It is NULL for the role as which the command loads a schema file, since
-- that role owns whatever the file gives to nobody.
nullif({role}::regrole::text, 'mcp_schema_file')
