-- Gives when the server started, its settings as [name, value, digest], and a fingerprint of the catalogue. A setting
-- of text can hold a secret, so only its digest is given.
WITH known AS MATERIALIZED (SELECT name, vartype, source, reset_val, unit FROM pg_settings),
setting (name, vartype, value, raw) AS (
    -- The envelope sets some for this transaction, and a pooled connection may bring others. What counts is their own value.
    SELECT name, vartype, CASE WHEN source = 'session' THEN concat_ws(' ', reset_val, unit) ELSE current_setting(name) END, reset_val
    FROM known WHERE source NOT IN ('client', 'database', 'user', 'database user') AND name !~ '^(application_name$|transaction_)'
    UNION ALL
    SELECT concat(key, ' for ', coalesce('role ' || nullif(setrole, 0)::regrole, CASE setdatabase WHEN 0 THEN 'all roles' ELSE 'this database' END),
                  CASE WHEN setrole <> 0 AND setdatabase <> 0 THEN ' in this database' END),
           vartype, substr(entry, length(key) + 2), entry
    FROM pg_db_role_setting, unnest(setconfig) entry, split_part(entry, '=', 1) key LEFT JOIN known ON name = key
    WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
)
SELECT (date_part('epoch', pg_postmaster_start_time()) * 1000)::int8::float8 AS started_ms,
       (date_part('epoch', statement_timestamp()) * 1000)::int8::float8 AS read_ms,
       (SELECT json_agg(json_build_array(name, CASE WHEN vartype <> 'string' THEN value END, hashtext(coalesce(raw, ''))))
        FROM setting) AS settings,
       -- DDL writes a new version of some row of these. VACUUM and ANALYZE write theirs in place.
       concat_ws(' ', (SELECT hash_array(array_agg(xmin)) FROM pg_class WHERE relpersistence <> 't'),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_attribute WHERE attnum > 0),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_index WHERE indisvalid),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_attrdef), (SELECT hash_array(array_agg(xmin)) FROM pg_constraint),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_trigger), (SELECT hash_array(array_agg(xmin)) FROM pg_policy),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_rewrite), (SELECT hash_array(array_agg(xmin)) FROM pg_statistic_ext),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_proc), (SELECT hash_array(array_agg(xmin)) FROM pg_extension),
                      (SELECT hash_array(array_agg(xmin)) FROM pg_namespace)) AS fingerprint
