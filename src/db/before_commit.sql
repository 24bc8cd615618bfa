SET CONSTRAINTS ALL IMMEDIATE;
SELECT pg_catalog.pg_current_xact_id_if_assigned()::pg_catalog.text AS transaction_id,
       EXISTS (SELECT FROM pg_catalog.pg_depend
               WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass
                 AND refobjid = pg_catalog.pg_my_temp_schema()) AS has_temporary_objects
