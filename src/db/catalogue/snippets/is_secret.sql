-- Of a row of pg_options_to_table(). Some options hold a whole command, connection or header.
{marks_name} OR {holds_secret} OR option_name ~* '^(conn|dsn|program|auth|headers?$)|account_?key'
