SELECT 'warning', NULL, gid,
       format('Transaction %L in database %I was prepared %s s ago and never finished. It keeps its locks and holds back vacuum, even across restarts.',
              gid, database, round(extract(epoch FROM now() - prepared))),
       E'-- Ask its transaction manager first: if the other parties committed, use COMMIT PREPARED.\n'
         || CASE WHEN database = current_database() THEN format('ROLLBACK PREPARED %L;', gid)
                 ELSE '-- Otherwise run ROLLBACK PREPARED in that database.' END,
       extract(epoch FROM now() - prepared), NULL
FROM pg_prepared_xacts
WHERE now() - prepared > coalesce(nullif(current_setting('advisors.transaction_age', true), ''), '5 min')::interval
