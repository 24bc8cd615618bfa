-- Of a row of pg_options_to_table().
option_name ~* 'passw|passphrase|pwd|secret|token|credential|(api|access|private|account)_?key|^(conn|dsn|program|auth|headers?$)'
OR option_value ~* '://[^/]*@|(passw[a-z]*|pwd|secret|token|key|sig[a-z]*)\s*=|bearer\s'
