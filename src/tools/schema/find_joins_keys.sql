declared_key AS (
    SELECT * FROM pg_constraint WHERE contype = 'f' AND (SELECT count(*) FROM subject) = 2
),
