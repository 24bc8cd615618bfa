SELECT 'error', NULL, name,
       format('The setting %s is off, so autovacuum leaves every table alone until wraparound forces it.', name),
       format(E'-- On a hosted server, change it in the provider''s settings.\nALTER SYSTEM SET %s = on;\nSELECT pg_reload_conf();', name),
       0, NULL, NULL
FROM unnest('{autovacuum,track_counts}'::text[]) name
WHERE NOT current_setting(name)::bool AND NOT pg_is_in_recovery()
UNION ALL
SELECT 'warning', r.schema, r.name,
       format('Autovacuum is off for %s or its TOAST table, so dead rows there can pile up until someone vacuums it.', r.name),
       format('ALTER TABLE %s RESET (autovacuum_enabled, toast.autovacuum_enabled);', r.name),
       r.counted_rows, r.family, NULL
FROM user_relations r
LEFT JOIN pg_class toast ON toast.oid = r.reltoastrelid
WHERE EXISTS (SELECT FROM pg_options_to_table(r.reloptions || toast.reloptions)
              WHERE CASE option_name WHEN 'autovacuum_enabled' THEN NOT option_value::bool END)
