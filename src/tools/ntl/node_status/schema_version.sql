SELECT max(version) AS schema_version,
       (SELECT count(*) = 2 FROM pg_catalog.pg_attribute
        WHERE attrelid = '{schema}.synapses'::regclass
          AND attname IN ('signature_failures', 'failure_window_start_ns')) AS has_newer_columns
FROM {schema}.schema_version
