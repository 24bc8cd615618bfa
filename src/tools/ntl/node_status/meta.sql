SELECT (SELECT encode(substring(value FOR 6), 'hex') FROM {schema}.meta WHERE key = 'node-id') AS node_id
