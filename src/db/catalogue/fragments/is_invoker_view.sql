-- Whether {class}, a row of pg_class, is a view that reads with its reader's rights and not its owner's.
({class}.relkind = 'v' AND EXISTS (SELECT FROM pg_options_to_table({class}.reloptions)
                                   WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END))
