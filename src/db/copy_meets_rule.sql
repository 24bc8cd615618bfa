DO $check$
BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_rewrite
             WHERE ev_class = pg_catalog.to_regclass({table}) AND ev_type = '3'
               AND ev_enabled IN ('A', CASE pg_catalog.current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END::"char"))
  THEN
    RAISE feature_not_supported USING
      MESSAGE = 'the rows of COPY are sent as an INSERT, which would fire a rule on this table that COPY does not',
      HINT = 'Put ALTER TABLE ... DISABLE RULE before it and ENABLE RULE after it, or load the file with psql.';
  END IF;
END $check$
