-- Two years of sales, with no row in May 2031. These go beside the demo's tables.
SELECT setseed(0.5);
CREATE TABLE sales AS
SELECT n AS id,
       timestamptz '2030-01-01 12:00Z' + n * interval '173 minutes' AS sold_at,
       1 + n % 2 AS staff_id,
       (ARRAY['North', 'South', 'East', 'West'])[1 + floor(random() ^ 2 * 4)] AS region,
       'Subscription plan for teams, tier ' || lpad((1 + n % 20)::text, 2, '0') AS plan,
       'Shop ' || n % 61 AS shop,
       round((5 + random() * 90 + n / 90.0 + n % 20 * 3)::numeric, 2) AS amount,
       round((random() * 6)::numeric, 2) AS refund,
       (1 + random() * 70 + n % 20)::int * interval '1 hour' AS delivery
FROM generate_series(0, 6060) n;
DELETE FROM sales WHERE sold_at BETWEEN '2031-04-30 00:00Z' AND '2031-06-02 00:00Z';
