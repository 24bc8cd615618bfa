-- The {options} of a foreign object as an OPTIONS clause, sorted and without secrets, or NULL.
(SELECT 'OPTIONS (' || string_agg(format('%I %s', option_name, CASE WHEN {is_secret_option} THEN '[hidden]' ELSE quote_literal(option_value) END),
                                  ', ' ORDER BY option_name COLLATE "C") || ')'
 FROM pg_options_to_table({options}))
