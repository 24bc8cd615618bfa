// Builds each suggested index on a million rows: predicted against real size, and the speed-up.
import pg from "pg";
import { findPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, median, megabytes, milliseconds, table } from "./lib/figures.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const ROWS = 1_000_000;
const RUNS = 5;
const SIZE_TOLERANCE = 2;

const SETUP = `
  CREATE EXTENSION hypopg;
  SELECT setseed(0.5);
  CREATE TABLE customers AS SELECT g AS id, g % 5000 AS town FROM generate_series(1, 50000) g;
  CREATE TABLE orders AS
    SELECT g AS id,
           1 + floor(random() * 50000)::int AS customer_id,
           CASE WHEN random() < 0.001 THEN 'failed' ELSE 'delivered' END AS status,
           ('User' || g || '@Example.com')::varchar(100) AS email,
           md5(g::text)::uuid AS token,
           round((random() * 1000)::numeric, 2) AS total,
           CASE WHEN random() < 0.02 THEN g END AS coupon_id,
           timestamp '2028-01-01' + random() * interval '1000 days' AS placed_at,
           jsonb_build_object('ref', md5(g::text), 'channel', 'channel ' || g % 40) AS data
    FROM generate_series(1, ${ROWS}) g;
  ALTER TABLE customers ADD PRIMARY KEY (id);
  CREATE INDEX ON customers (town)`;

const QUERIES = {
  Join: "SELECT o.* FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.town = 7",
  "Two values": "SELECT * FROM orders WHERE status = 'failed'",
  "Filter and sort": "SELECT * FROM orders WHERE customer_id = 7 ORDER BY placed_at DESC LIMIT 5",
  "Filter and range": "SELECT * FROM orders WHERE status = 'failed' AND placed_at > '2030-09-01'",
  "Unique uuid": "SELECT * FROM orders WHERE token = md5('7')::uuid",
  "Numeric range": "SELECT * FROM orders WHERE total > 999.9",
  "Mostly NULL": "SELECT * FROM orders WHERE coupon_id = 7",
  Prefix: "SELECT * FROM orders WHERE email LIKE 'User77777%'",
  Expression: "SELECT * FROM orders WHERE lower(email) = 'user7@example.com'",
  Day: "SELECT * FROM orders WHERE placed_at::date = '2029-01-01'",
  "JSON, unique": "SELECT * FROM orders WHERE data->>'ref' = md5('7')",
  "JSON, 40 values": "SELECT count(*) FROM orders WHERE data->>'channel' = 'channel 7'",
};

export default async function indexes() {
  const programs = findPostgres(15);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 15 with hypopg.");
  const server = await startPostgres(programs, { settings: { shared_buffers: "512MB" } });
  const database = new pg.Client(server.url);
  await database.connect();
  const worker = await startBareWorker({
    vars: { DATABASE_URL: server.url, ALLOW_PRIVILEGED_LOGIN: "true" },
  });
  try {
    await database.query(SETUP);
    await database.query("VACUUM ANALYZE");
    const rows = [];
    for (const [name, query] of Object.entries(QUERIES)) {
      const reply = await worker.call(`${TOOL_PREFIX}suggest_indexes`, {
        queries: [query],
        response_format: "json",
      });
      const [suggestion, another] = reply.structuredContent?.suggestions ?? [];
      if (!suggestion?.verified || another) {
        throw new Failure(`${name}: expected one verified index, not ${reply.text}`);
      }
      rows.push([name, ...(await measure(database, query, suggestion))]);
    }
    const header = ["Query", "Index", "Predicted", "Real", "Ratio", "Before", "After", "Speed-up"];
    return `Suggested indexes on ${count(ROWS)} rows\n\n${table(header, rows)}`;
  } finally {
    await worker.stop();
    await database.end();
    await server.stop();
  }
}

/**
 * @param {pg.Client} database
 * @param {string} query
 * @param {{sql: string, estimated_size_bytes: number}} suggestion
 */
async function measure(database, query, { sql, estimated_size_bytes: predicted }) {
  const before = await timeOf(database, query);
  await database.query(sql);
  const after = await timeOf(database, query);
  const { rows } = await database.query(
    `SELECT indexrelid::regclass AS name, pg_relation_size(indexrelid)::float8 AS real
     FROM pg_index WHERE indrelid = 'orders'::regclass`,
  );
  const [{ name, real }] = rows;
  await database.query(`DROP INDEX ${name}`);
  const ratio = predicted / real;
  if (Math.max(ratio, 1 / ratio) > SIZE_TOLERANCE) {
    throw new Failure(`${sql} was sized at ${megabytes(predicted)}, and takes ${megabytes(real)}.`);
  }
  return [
    `\`${sql.slice(sql.indexOf("(") + 1, -2)}\``,
    megabytes(predicted),
    megabytes(real),
    ratio.toFixed(2),
    milliseconds(before),
    milliseconds(after),
    `${count(Number((before / after).toPrecision(2)))}x`,
  ];
}

/**
 * The median, as a client sees it, after one run to warm the cache.
 * @param {pg.Client} database
 * @param {string} query
 */
async function timeOf(database, query) {
  const samples = [];
  for (let run = 0; run <= RUNS; run++) {
    const started = performance.now();
    await database.query(query);
    samples.push(performance.now() - started);
  }
  return median(samples.slice(1));
}
