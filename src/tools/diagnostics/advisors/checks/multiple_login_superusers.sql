-- The oldest is spared: it is the one that initdb made, or the nearest to it.
SELECT 'warning', NULL, string_agg(name, ', ' ORDER BY age),
       format('%s superusers can log in: %s.', count(*), string_agg(name, ', ' ORDER BY age)),
       E'-- Make sure that you can log in as the one that is left.\n'
         || string_agg(format('ALTER ROLE %s NOSUPERUSER;', name), E'\n' ORDER BY age) FILTER (WHERE age > 1),
       0, NULL
FROM (SELECT quote_ident(rolname) AS name, row_number() OVER (ORDER BY oid) AS age
      FROM pg_roles WHERE rolsuper AND rolcanlogin) superusers
HAVING count(*) > 1
