CASE
    WHEN is_readable THEN
        CASE WHEN prosrc = '' AND p::text ~ ':(commandType [2-6]|hasForUpdate true) ' THEN 'writes' END
    -- SQL cannot call these.
    WHEN prorettype IN ('trigger'::regtype, 'event_trigger'::regtype) OR 'internal'::regtype = ANY (proargtypes) THEN NULL
    -- These run a query or read a view that is given as a value, though most are declared stable.
    WHEN proname ~ '^((query|cursor|table|schema|database)_to_xml(_and_xmlschema)?|crosstab[234]?|connectby|xpath_table)$'
      OR lanname = 'c' AND prosrc ~ '^crosstab' THEN 'builds_sql'
    -- A body in another language can reach the database only by handing it SQL as a string.
    WHEN p.oid >= 16384 AND lanname NOT IN ('c', 'internal') AND prosrc ~* 'spi[_.]|execute|prepare|cursor|find_function' THEN 'builds_sql'
    WHEN provolatile <> 'v' OR lanpltrusted AND p.oid >= 16384 THEN NULL
    -- These are volatile only because their answer varies.
    WHEN lanname IN ('c', 'internal', 'sql') AND proname ~ ANY (ARRAY[
        '^(random(_normal)?|array_(sample|shuffle)|normal_rand|gen_(random_(uuid|bytes)|salt)|uuid(v[47]|_generate_v[14].*))$',
        '^(clock_timestamp|timeofday|current_query|currval|lastval|txid_status|lo_get|pgp_(sym|pub)_encrypt(_bytea)?)$',
        '^pg_(sleep.*|.*_size|partition_(tree|ancestors)|(safe_snapshot_)?blocking_pids|lock_status|prepared_xact|control_.*)$',
        '^pg_(is_in_recovery|is_wal_replay_paused|get_wal_replay_pause_state|(current|last)_(wal|xact_replay)_.*|ls_(wal|tmp)dir)$',
        '^pg_(stat_statements(_info)?|stat_get_.*|sequence_last_value|get_sequence_data|xact_status|xact_commit_timestamp.*|last_committed_xact)$',
        '^pg_(buffercache_(pages|summary|usage_counts)|freespace|visibility.*|(database_)?collation_actual_version|notification_queue_usage|jit_available)$',
        '^(pgstat(tuple|index|ginindex|hashindex).*|pg_relpages|hypopg(_relation_size|_get_indexdef)?)$']) THEN NULL
    ELSE 'unbound'
END
