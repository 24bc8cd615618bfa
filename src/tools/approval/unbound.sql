-- $1 names, as JSON. Finds a volatile function among them that is written in C or another untrusted
-- language, apart from those that are known to change nothing.
SELECT proname
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE proname = ANY (ARRAY(SELECT json_array_elements_text($1)::name))
  AND provolatile = 'v' AND NOT lanpltrusted
  AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype) AND 'internal'::regtype <> ALL (proargtypes)
  AND proname !~ '^(random(_normal)?|clock_timestamp|timeofday|gen_(random_(uuid|bytes)|salt)|uuid(v[47]|_generate_v[14].*)|current_query)$'
  AND proname !~ '^pg_(sleep.*|.*_size|partition_(tree|ancestors)|blocking_pids|is_in_recovery|(current|last)_(wal|xact_replay)_.*)$'
  AND proname !~ '^(pg_(stat_statements(_info)?|stat_get_.*|sequence_last_value|xact_status|xact_commit_timestamp)|txid_status|pgstat(tuple|index).*)$'
LIMIT 1
