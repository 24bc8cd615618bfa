SELECT 'warning', NULL, 'ACCESS entry ' || number,
       format('Entry %s of ACCESS has read_only, but gives its callers the login of this deployment, which writes. Their queries can end its connections and call all of its functions. Before PostgreSQL 16, their SQL is refused if it can change a sequence.', number),
       '-- Create a login that can only read, and name its binding or secret in that entry''s connections.', 0, NULL, NULL
FROM request, json_array_elements_text(read_only_rules) AS number
