-- The oldest is spared: it is the one that initdb made, or the nearest to it.
SELECT 'warning', NULL, string_agg(name, ', ' ORDER BY age),
       format('%s superusers can log in: %s.', count(*), string_agg(name, ', ' ORDER BY age)),
       string_agg(format('ALTER ROLE %s NOSUPERUSER;', name), E'\n' ORDER BY age) FILTER (WHERE age > 1),
       0, NULL,
       'Whatever connects as these roles keeps only what they own or were granted. Grant what it needs, and make sure that you can log in as the one that is left.'
FROM (SELECT quote_ident(rolname) AS name, row_number() OVER (ORDER BY oid) AS age
      FROM pg_roles WHERE rolsuper AND rolcanlogin) superusers
HAVING count(*) > 1
