-- A table to describe, of the size of a real application's: 14 columns, with keys in both
-- directions, indexes, a check and a trigger.
CREATE TYPE rating AS ENUM ('all', 'teens', 'adults');
CREATE DOMAIN calendar_year AS integer CHECK (VALUE > 1880);
CREATE TABLE tongue (id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE film (
  id serial PRIMARY KEY,
  title text NOT NULL,
  synopsis text,
  released calendar_year,
  spoken_in integer NOT NULL REFERENCES tongue,
  written_in integer REFERENCES tongue,
  loan_days smallint NOT NULL DEFAULT 7,
  price numeric(5, 2) NOT NULL DEFAULT 3.5 CHECK (price >= 0),
  minutes smallint,
  deposit numeric(5, 2) NOT NULL DEFAULT 20,
  rating rating DEFAULT 'all',
  changed timestamptz NOT NULL DEFAULT now(),
  extras text[],
  words tsvector
);
CREATE INDEX ON film (title);
CREATE INDEX ON film (spoken_in);
CREATE INDEX ON film (written_in);
CREATE INDEX ON film USING gin (words);
CREATE TRIGGER index_words BEFORE INSERT OR UPDATE ON film
  FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.english', title);
CREATE TABLE copy (id serial PRIMARY KEY, film_id integer NOT NULL REFERENCES film);
CREATE TABLE credit (film_id integer REFERENCES film, person text, PRIMARY KEY (film_id, person));
CREATE TABLE genre (film_id integer REFERENCES film, name text, PRIMARY KEY (film_id, name));
