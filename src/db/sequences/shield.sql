DO $shield$
DECLARE
  one record;
BEGIN
  FOR one IN {sequences} LOOP
    IF one.is_owned THEN
      EXECUTE pg_catalog.format('ALTER SEQUENCE %s INCREMENT BY %s', one.relation, one.seqincrement);
    ELSIF {must_own} THEN
      RAISE EXCEPTION USING ERRCODE = 'MC001', MESSAGE = one.relation;
    END IF;
  END LOOP;
END $shield$
