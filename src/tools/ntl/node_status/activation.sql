SELECT potential, threshold, signals_fired,
       to_timestamp(0) + taken_at_ns / 1000 * interval '1 microsecond' AS taken_at
FROM (SELECT) AS always LEFT JOIN {schema}.activation ON true
