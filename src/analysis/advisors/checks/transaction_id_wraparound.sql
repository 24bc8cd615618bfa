SELECT CASE WHEN age > 1500000000 THEN 'error' ELSE 'warning' END, NULL, quote_ident(datname),
       format('Database %I has %s ids that are %s million old. Near 2,147 million the whole server refuses writes.',
              datname, CASE WHEN age = age(datfrozenxid) THEN 'transaction' ELSE 'multixact' END, age / 1000000),
       E'-- An old transaction, prepared transaction or replication slot can hold this back.\n'
         || CASE WHEN datname = current_database() THEN 'VACUUM (FREEZE);'
                 ELSE '-- Run VACUUM (FREEZE) in that database.' END,
       age, NULL, NULL
FROM pg_database, greatest(age(datfrozenxid), mxid_age(datminmxid)) age
WHERE age > 1000000000
