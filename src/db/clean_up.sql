SET LOCAL search_path = pg_catalog, pg_temp;
DO $$
DECLARE
  statement text;
BEGIN
  FOR statement IN SELECT format('DEALLOCATE %I', name) FROM pg_prepared_statement() WHERE from_sql LOOP
    EXECUTE statement;
  END LOOP;
  EXECUTE 'CLOSE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES';
  BEGIN
    FOR statement IN
      SELECT format('SELECT %s', oid::regprocedure) FROM pg_proc
      WHERE proname IN ('hypopg_reset', 'hypopg_unhide_all_indexes') AND probin LIKE '%hypopg'
    LOOP
      EXECUTE statement;
    END LOOP;
  EXCEPTION WHEN insufficient_privilege THEN
  END;
END $$
