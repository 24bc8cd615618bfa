CREATE TABLE log (x int);
CREATE SEQUENCE s;
CREATE FUNCTION run(sql text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; RETURN 0; END';
CREATE FUNCTION has_lastval() RETURNS bool LANGUAGE plpgsql AS
  'BEGIN RETURN lastval() > 0; EXCEPTION WHEN object_not_in_prerequisite_state THEN RETURN false; END'
