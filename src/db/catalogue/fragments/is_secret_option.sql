-- Whether the current row of pg_options_to_table() may hold a secret. Some options do not say so by
-- their name, but hold a whole command, connection string or header.
({names_a_secret(option_name)} OR {holds_a_secret(option_value)} OR option_name ~* '^(conn|dsn|program|auth|headers?$)|account_?key')
