-- A line is an expression on the table t, or a whole query.
s + s
i + b
i / 2
n * 2
n + r
i * 1.5
-i
i % 2
2 ^ i
b - 3000000000
(i + 1) * 2
n
v
l
'x'
NULL::int
true
t || v
v || 'x'
t || i
t || d
t || m
tags || t
tags || tags
tags[1]
tags[1:2]
ARRAY[i, b]
ARRAY['a']
array_length(tags, 1)
array_to_string(tags, ',')
lower(v)
lower(l)
upper(c)
length(t)
md5(t)
left(t, 2)
split_part(t, '@', 2)
replace(v, 'a', 'b')
trim(v)
substring(t FROM 1 FOR 2)
position('a' IN t)
concat(t, v)
format('%s', t)
t COLLATE "C"
t LIKE 'a%'
t ~ 'a'
i IN (1, 2)
i = ANY (ARRAY[1])
i BETWEEN 1 AND 2
NOT yes
i IS NULL
yes AND i > 0
t = v
m = 'sad'
u = u
i IS DISTINCT FROM b
coalesce(v, '')
coalesce(v, t)
coalesce(i, b)
coalesce(n, 0)
coalesce(v, v)
nullif(t, '')
nullif(v, '')
nullif(i, 0)
greatest(i, n)
abs(i)
round(n)
round(n, 1)
round(r)
floor(i)
CASE WHEN yes THEN 1 ELSE 0 END
CASE WHEN yes THEN v END
CASE WHEN yes THEN 'a' ELSE 'b' END
CASE i WHEN 1 THEN n ELSE i END
CASE WHEN yes THEN v ELSE t END
i::text
t::int
t::varchar(5)
CAST(n AS numeric(5))
m::text
t::mood
u::text
t::uuid
j::text
t::jsonb
tags::text
yes::int
d::text
t::date
t::timestamptz
at::date
tz::date
d::timestamp
d::timestamptz
at::timestamptz
date(at)
date(tz)
'2024-01-01'::timestamptz
date '2024-01-01'
interval '1 day'
date_trunc('day', at)
date_trunc('day', tz)
date_trunc('day', d)
date_trunc('day', tz AT TIME ZONE 'UTC')
date_trunc('day', tz, 'UTC')
at AT TIME ZONE 'UTC'
timezone('UTC', tz)
extract(year FROM at)
extract(year FROM tz)
extract(epoch FROM span)
date_part('year', d)
date_part('year', tz)
to_char(at, 'YYYY')
to_timestamp(i)
age(at, at)
age(at)
d + 1
d - d
at + span
tz + span
tz - tz
at + interval '1 day'
d + span
span * 2
tz > at
tz > d
at > d
tz > '2024-01-01'
now()
current_date
CURRENT_TIMESTAMP
current_user
random()
gen_random_uuid()
careless(i)
j -> 'a'
j ->> 'a'
j -> 0
j #>> '{a}'
j ? 'a'
j @> '{}'
(j ->> 'a')::int
j ->> 'a' = 'b'
j -> 'a' ->> 'b'
j ->> 'a' || 'b' || i
j -> 'a' -> 'b' ? 'c'
i || t || d
t || (j ->> 'a')
j || '{}'
j - 'a'
jsonb_typeof(j)
to_jsonb(t)
jsonb_build_object('a', i)
to_tsvector(t)
to_tsvector('english', t)
to_tsvector('english', coalesce(t, '') || ' ' || v)
setweight(to_tsvector('simple', v), 'A')
int4range(i, i)
tstzrange(tz, tz)
SELECT count(*), sum(i), avg(i), max(v), min(tz), array_agg(v), string_agg(v, ','), bool_or(yes), jsonb_agg(j) FROM t
SELECT sum(b) AS a, sum(n) AS b, sum(r) AS c, count(DISTINCT i) FILTER (WHERE yes) AS d, max(m) AS e FROM t
SELECT row_number() OVER (), lag(i) OVER (ORDER BY i), first_value(v) OVER () FROM t
SELECT * FROM t a JOIN (SELECT b, i AS other FROM t) c USING (b)
SELECT c.*, (SELECT max(i) FROM t WHERE t.b = c.key), EXISTS (SELECT FROM t), ARRAY(SELECT v FROM t) FROM (SELECT b FROM t) c (key)
SELECT i, v FROM t UNION ALL SELECT b, 'x' FROM t
SELECT NULL AS a, 'x' AS b UNION SELECT i, v FROM t
SELECT * FROM (VALUES (1, 'a'), (2.5, 'b')) x (a, b)
SELECT g, tag FROM t, generate_series(1, 3) g, unnest(ARRAY['a']) tag
SELECT tag, e.key, e.value, x.next FROM t, unnest(tags) tag, jsonb_each(j) e, LATERAL (SELECT t.i + 1 AS next) x
SELECT a.i, x.total FROM t a LEFT JOIN LATERAL (SELECT sum(n) AS total FROM t WHERE t.i = a.i) x ON true
WITH a AS (SELECT i, v FROM t), b (x) AS (SELECT i + 1 FROM a) SELECT * FROM a, b
WITH RECURSIVE a (x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM a WHERE x < 3) SELECT x FROM a
