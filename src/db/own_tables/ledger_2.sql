ALTER TABLE {table} ADD IF NOT EXISTS checksum text, ADD IF NOT EXISTS applied_by text, ADD CONSTRAINT migrations_applied_once UNIQUE (name, checksum)
