-- Whether the schema with this {name} was made by a user, and not by Postgres itself.
({name} !~ '^pg_' AND {name} <> 'information_schema')
