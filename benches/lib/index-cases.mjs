// Slow queries, each with the best index that we know for it and the tables that it runs on.

/** @param {number} rows */
export const tables = (rows) => `
  SELECT setseed(0.5);
  CREATE TABLE customers AS SELECT g AS id, g % 5000 AS town FROM generate_series(1, ${rows / 20}) g;
  CREATE TABLE orders AS
    SELECT g AS id,
           1 + floor(random() * ${rows / 20})::int AS customer_id,
           CASE WHEN random() < 0.001 THEN 'failed' ELSE 'delivered' END AS status,
           ('User' || g || '@Example.com')::varchar(100) AS email,
           round((random() * 1000)::numeric, 2) AS total,
           CASE WHEN random() < 0.002 THEN g END AS coupon_id,
           timestamp '2028-01-01' + random() * interval '1000 days' AS placed_at
    FROM generate_series(1, ${rows}) g;
  -- The rows of store 7, of kind 'fax' and not yet sent are all old.
  CREATE TABLE events AS
    SELECT g AS id,
           CASE WHEN g <= ${rows / 100} THEN 7 ELSE 8 + g % 40 END AS store_id,
           CASE WHEN g <= ${rows / 10} THEN 'fax' ELSE 'kind ' || g % 4 END AS kind,
           timestamptz '2030-01-01' + g * interval '1 second' AS created_at,
           CASE WHEN g > ${rows / 100} THEN timestamptz '2031-01-01' END AS sent_at,
           repeat('x', 40) AS body
    FROM generate_series(1, ${rows}) g;
  CREATE TABLE jobs AS
    SELECT g AS id,
           CASE WHEN g % 997 = 0 THEN 'new' WHEN g % 991 = 0 THEN 'retry' ELSE 'done' END AS state,
           floor(random() * 1e6)::int AS priority, g % 499 <> 0 AS is_archived
    FROM generate_series(1, ${rows}) g;
  CREATE TABLE documents AS
    SELECT g AS id,
           jsonb_build_object('ref', 'r' || g, 'size', g % 9973, 'tags', jsonb_build_array('t' || g % 2000),
                              'flag' || g % 1000, true) AS data
    FROM generate_series(1, ${rows / 2}) g;
  ALTER TABLE customers ADD PRIMARY KEY (id);
  CREATE INDEX ON customers (town);
  CREATE INDEX ON events (created_at)`;

/**
 * @typedef {object} Case
 * @property {string} query
 * @property {string} best What follows ON.
 * @property {string} [recorded] What the advisers get in place of `query`.
 * @property {number} [sizeTolerance] The factor by which its size may be off, if not the usual one.
 */

const NEWEST = "ORDER BY created_at DESC LIMIT 20";

/** @type {Record<string, Case>} */
export const CASES = {
  "Plain: join": {
    query: "SELECT o.* FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.town = 7",
    best: "orders (customer_id)",
  },
  "Plain: filter and range": {
    query: "SELECT * FROM orders WHERE status = 'failed' AND placed_at > '2030-09-01'",
    best: "orders (placed_at) WHERE status = 'failed'",
  },
  "Plain: prefix": {
    query: "SELECT * FROM orders WHERE email LIKE 'User7777%'",
    best: "orders (email text_pattern_ops)",
  },
  "Skew: old rows": {
    query: `SELECT * FROM events WHERE store_id = 7 ${NEWEST}`,
    best: "events (store_id, created_at)",
  },
  "Skew: the same, recorded": {
    query: `SELECT * FROM events WHERE store_id = 7 ${NEWEST}`,
    recorded: "SELECT * FROM events WHERE store_id = $1 ORDER BY created_at DESC LIMIT $2",
    best: "events (store_id, created_at)",
  },
  "Skew: a tenth of the rows": {
    query: `SELECT * FROM events WHERE kind = 'fax' ${NEWEST}`,
    best: "events (created_at) WHERE kind = 'fax'",
  },
  "Skew: latest time": {
    query: "SELECT max(created_at) FROM events WHERE store_id = 7",
    best: "events (store_id, created_at)",
  },
  "Skew: rare value, recorded": {
    query: "SELECT * FROM orders WHERE status = 'failed'",
    recorded: "SELECT * FROM orders WHERE status = $1",
    best: "orders (id) WHERE status = 'failed'",
  },
  "Partial: IS NULL": {
    query: `SELECT * FROM events WHERE sent_at IS NULL ${NEWEST}`,
    best: "events (created_at) WHERE sent_at IS NULL",
  },
  "Partial: IS NOT NULL": {
    query: "SELECT sum(total) FROM orders WHERE coupon_id IS NOT NULL",
    best: "orders (total) WHERE coupon_id IS NOT NULL",
  },
  "Partial: not equal": {
    query: "SELECT * FROM jobs WHERE state <> 'done'",
    best: "jobs (id) WHERE state <> 'done'",
  },
  "Partial: queue": {
    query: "SELECT * FROM jobs WHERE state IN ('new', 'retry') ORDER BY priority LIMIT 10",
    best: "jobs (priority) WHERE state IN ('new', 'retry')",
  },
  "Partial: flag": {
    query: "SELECT * FROM jobs WHERE NOT is_archived ORDER BY priority DESC LIMIT 10",
    best: "jobs (priority) WHERE NOT is_archived",
  },
  "Expression: lower": {
    query: "SELECT * FROM orders WHERE lower(email) = 'user7@example.com'",
    best: "orders (lower(email))",
  },
  "Expression: day": {
    query: "SELECT * FROM orders WHERE placed_at::date = '2029-01-01'",
    best: "orders ((placed_at::date))",
  },
  "Expression: sort key": {
    query: "SELECT * FROM jobs ORDER BY abs(priority - 500000) LIMIT 10",
    best: "jobs (abs(priority - 500000))",
  },
  "Sort: filter": {
    query: "SELECT * FROM orders WHERE customer_id = 7 ORDER BY placed_at DESC LIMIT 5",
    best: "orders (customer_id, placed_at)",
  },
  "Sort: two directions": {
    query: "SELECT * FROM jobs ORDER BY priority DESC, id LIMIT 20",
    best: "jobs (priority DESC, id)",
  },
  "Sort: next page": {
    query:
      "SELECT * FROM orders WHERE (placed_at, id) < ('2029-01-01', 5) ORDER BY placed_at DESC, id DESC LIMIT 20",
    best: "orders (placed_at, id)",
  },
  "Sort: newest of each": {
    query: `SELECT o.* FROM customers c,
            LATERAL (SELECT * FROM orders WHERE customer_id = c.id ORDER BY placed_at DESC LIMIT 3) o
            WHERE c.id < 4`,
    best: "orders (customer_id, placed_at)",
  },
  "JSON: text": {
    query: "SELECT * FROM documents WHERE data->>'ref' = 'r7'",
    best: "documents ((data->>'ref'))",
  },
  "JSON: number": {
    query: "SELECT * FROM documents WHERE (data->>'size')::int BETWEEN 7 AND 9",
    best: "documents (((data->>'size')::int))",
    // Statistics cannot show that this key repeats.
    sizeTolerance: 4,
  },
  "JSON: contains": {
    query: `SELECT * FROM documents WHERE data @> '{"tags": ["t7"]}'`,
    best: "documents USING gin (data jsonb_path_ops)",
  },
  "JSON: has key": {
    query: "SELECT * FROM documents WHERE data ? 'flag7'",
    best: "documents USING gin (data)",
  },
};
