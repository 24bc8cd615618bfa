SELECT 'warning', NULL, 'ACCESS entry ' || number,
       format('Entry %s of ACCESS has read_only, but gives its callers the login of this deployment, which writes. That prevents accidents and is no boundary: on PostgreSQL 15 a query can make a setval last.', number),
       '-- Create a login that can only read, and name its binding or secret in that entry''s connections.', 0, NULL, NULL
FROM request, json_array_elements_text(read_only_rules) AS number
