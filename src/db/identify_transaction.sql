SELECT pg_catalog.concat(pg_catalog.pg_backend_pid(), ':', EXTRACT(epoch FROM pg_catalog.transaction_timestamp())) AS id,
       (SELECT proname FROM pg_catalog.pg_proc
        WHERE proname = pg_catalog.concat('run_as_', current_user)::pg_catalog.name
          AND pronamespace = pg_catalog.to_regnamespace('agent_guard')
          AND prosecdef AND pg_catalog.pg_get_userbyid(proowner) = current_user
        LIMIT 1) AS confining_function
