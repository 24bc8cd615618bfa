-- Whether the login can read at least one column of {relation}, which is in the schema {namespace}.
(has_schema_privilege({namespace}, 'USAGE') AND has_any_column_privilege({relation}, 'SELECT'))
