SELECT 'warning', NULL, gid,
       format('Transaction %L in database %I was prepared %s s ago and is not finished. It keeps its locks and holds back vacuum, even across restarts.',
              gid, database, round(extract(epoch FROM now() - prepared))),
       CASE WHEN database = current_database() THEN format('ROLLBACK PREPARED %L;', gid) END,
       extract(epoch FROM now() - prepared), NULL,
       'Ask its transaction manager first: if the other parties committed, it needs COMMIT PREPARED, and a rollback loses its work.'
         || CASE WHEN database = current_database() THEN '' ELSE ' Otherwise run ROLLBACK PREPARED in that database.' END
FROM pg_prepared_xacts
WHERE now() - prepared > coalesce(nullif(current_setting('advisors.transaction_age', true), ''), '5 min')::interval
