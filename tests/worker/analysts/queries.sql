-- Queries as analysts write them. Each is headed by its name and its default chart, which is
-- written as: kind, x (period) / y / series. The choices are model-labelled.

-- days as dates: line day (day) / revenue
SELECT sold_at::date AS day, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- days by date_trunc: line day (day) / count
SELECT date_trunc('day', sold_at) AS day, count(*) FROM sales WHERE sold_at < '2030-04-15' GROUP BY 1 ORDER BY 1;

-- days as text: line day (day) / revenue
SELECT to_char(sold_at, 'YYYY-MM-DD') AS day, sum(amount) AS revenue FROM sales WHERE sold_at < '2030-02-01' GROUP BY 1 ORDER BY 1;

-- days as numbers: line date_key (day) / revenue
SELECT to_char(sold_at, 'YYYYMMDD')::int AS date_key, sum(amount) AS revenue FROM sales WHERE sold_at < '2030-03-01' GROUP BY 1 ORDER BY 1;

-- hours: line hour (hour) / scans
SELECT date_trunc('hour', scanned_at) AS hour, count(*) AS scans FROM parcel_scans WHERE id < 600 GROUP BY 1 ORDER BY 1;

-- weeks: line week (week) / revenue
SELECT date_trunc('week', sold_at) AS week, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- weeks as text: line week (week) / orders
SELECT to_char(sold_at, 'IYYY-"W"IW') AS week, count(*) AS orders FROM sales GROUP BY 1 ORDER BY 1;

-- weeks as two numbers: line year, week (week) / orders
SELECT extract(isoyear FROM sold_at) AS year, extract(week FROM sold_at) AS week, count(*) AS orders FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- months: line month (month) / revenue
SELECT date_trunc('month', sold_at) AS month, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- months with no alias or order: line date_trunc (month) / sum
SELECT date_trunc('month', sold_at), sum(amount) FROM sales GROUP BY 1;

-- months in UTC: line month (month) / revenue
SELECT date_trunc('month', sold_at, 'UTC') AS month, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- months as two numbers: line year, month (month) / revenue
SELECT extract(year FROM sold_at) AS year, extract(month FROM sold_at) AS month, sum(amount) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- months as one number: line yyyymm (month) / revenue
SELECT to_char(sold_at, 'YYYYMM')::int AS yyyymm, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- months as YYYY-MM: line month (month) / revenue
SELECT to_char(sold_at, 'YYYY-MM') AS month, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1 DESC;

-- months as Mon YYYY: line period (month) / revenue
SELECT to_char(sold_at, 'Mon YYYY') AS period, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- names of months: bar month / revenue
SELECT to_char(sold_at, 'Month') AS month, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- quarters as text: bar quarter (quarter) / revenue
SELECT to_char(sold_at, 'YYYY "Q"Q') AS quarter, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- years as numbers: bar year (year) / revenue
SELECT extract(year FROM sold_at)::int AS year, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- years by date_trunc: bar year (year) / count
SELECT date_trunc('year', sold_at) AS year, count(*) FROM sales GROUP BY 1 ORDER BY 1;

-- hours of the day: bar hour / orders
SELECT extract(hour FROM sold_at) AS hour, count(*) AS orders FROM sales GROUP BY 1 ORDER BY 1;

-- days of the week: bar weekday / orders
SELECT to_char(sold_at, 'Dy') AS weekday, count(*) AS orders FROM sales GROUP BY 1;

-- two series by id: line month (month) / revenue / staff_id
SELECT date_trunc('month', sold_at) AS month, staff_id, sum(amount) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- two series by a plain number: line month (month) / revenue / staff
SELECT to_char(sold_at, 'YYYY-MM') AS month, staff_id AS staff, sum(amount) AS revenue FROM sales GROUP BY 1, 2;

-- the series first: line month (month) / revenue / region
SELECT region, date_trunc('month', sold_at)::date AS month, sum(amount) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- twenty series: line month (month) / revenue / plan
SELECT date_trunc('month', sold_at) AS month, plan, sum(amount) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- sixty series: table
SELECT date_trunc('month', sold_at) AS month, shop, sum(amount) AS revenue FROM sales GROUP BY 1, 2;

-- two measures: line month (month) / revenue, refunds
SELECT date_trunc('month', sold_at) AS month, sum(amount) AS revenue, sum(refund) AS refunds FROM sales GROUP BY 1 ORDER BY 1;

-- measures of different sizes: line month (month) / orders, revenue
SELECT date_trunc('month', sold_at) AS month, count(*) AS orders, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 1;

-- revenue and refunds as bars: bar region / revenue, refunds
SELECT region, sum(amount) AS revenue, sum(refund) AS refunds FROM sales GROUP BY 1 ORDER BY 2 DESC;

-- a running total: line day (day) / running_total
SELECT sold_at::date AS day, sum(sum(amount)) OVER (ORDER BY sold_at::date) AS running_total FROM sales GROUP BY 1 ORDER BY 1;

-- years side by side: bar region / revenue / year
SELECT region, extract(year FROM sold_at) AS year, sum(amount) AS revenue FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- two labels: bar region / count / staff_id
SELECT region, staff_id, count(*) FROM sales GROUP BY 1, 2 ORDER BY 1, 2;

-- top ten by name: bar name / revenue
SELECT p.name, sum(total_cents) / 100.0 AS revenue FROM order_items JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 2 DESC LIMIT 10;

-- top ten with id and count: bar name / spent
SELECT c.id, c.name, count(*) AS orders, sum(amount_cents) AS spent FROM customers c JOIN orders o ON o.customer_id = c.id JOIN payments ON order_id = o.id GROUP BY 1, 2 ORDER BY spent DESC LIMIT 10;

-- top ten by id: bar customer_id / orders
SELECT customer_id, count(*) AS orders FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 10;

-- labels that start alike: bar plan / revenue
SELECT plan, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 2 DESC;

-- sixty labels: bar shop / revenue
SELECT shop, sum(amount) AS revenue FROM sales GROUP BY 1 ORDER BY 2 DESC;

-- an enum: bar status / count
SELECT status, count(*) FROM orders GROUP BY 1;

-- a label that is NULL: bar coupon_code / count
SELECT coupon_code, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC;

-- shares: bar method / pct
SELECT method, round(100.0 * count(*) / sum(count(*)) OVER (), 1) AS pct FROM payments GROUP BY 1 ORDER BY 2 DESC;

-- shares over time: bar month (month) / share / region
SELECT month, region, round(100 * revenue / sum(revenue) OVER (PARTITION BY month), 1) AS share FROM (SELECT date_trunc('month', sold_at) AS month, region, sum(amount) AS revenue FROM sales GROUP BY 1, 2) s ORDER BY 1, 2;

-- money: bar region / revenue
SELECT region, sum(amount ^ 2)::money AS revenue FROM sales GROUP BY 1;

-- intervals: bar region / average_delivery
SELECT region, date_trunc('minute', avg(delivery)) AS average_delivery FROM sales GROUP BY 1;

-- ratings: bar rating / count
SELECT rating, count(*) FROM reviews GROUP BY 1 ORDER BY 1;

-- a histogram: bar bucket / count
SELECT floor(amount / 20) * 20 AS bucket, count(*) FROM sales GROUP BY 1 ORDER BY 1;

-- two amounts of each row: scatter amount / refund
SELECT amount, refund FROM sales LIMIT 400;

-- a single number: number
SELECT sum(amount) AS revenue FROM sales;

-- a row of figures: number
SELECT count(*) AS orders, sum(amount)::money AS revenue, avg(amount) AS average FROM sales;

-- rows that were never grouped: table
SELECT region, amount FROM sales LIMIT 100;

-- no numbers: table
SELECT name, email FROM customers;
