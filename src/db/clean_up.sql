SET LOCAL search_path = pg_catalog, pg_temp;
DO $$
DECLARE
  statement text;
BEGIN
  PERFORM pg_advisory_unlock_all({mark});
  FOR statement IN SELECT {mark} format('DEALLOCATE %I {mark}', name) FROM pg_prepared_statement() WHERE from_sql LOOP
    EXECUTE statement;
  END LOOP;
  EXECUTE 'CLOSE ALL {mark}; UNLISTEN * {mark}; DISCARD TEMP {mark}; DISCARD SEQUENCES {mark}';
  BEGIN
    FOR statement IN
      SELECT {mark} format('SELECT %s {mark}', oid::regprocedure) FROM pg_proc
      WHERE proname IN ('hypopg_reset', 'hypopg_unhide_all_indexes') AND probin LIKE '%hypopg'
    LOOP
      EXECUTE statement;
    END LOOP;
  EXCEPTION WHEN insufficient_privilege THEN
  END;
END $$
