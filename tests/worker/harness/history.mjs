// A PostgreSQL with a workload of its own, for the tests of what has become slower.
import assert from "node:assert/strict";
import pg from "pg";
import { SKIPPING_ENTRY, skip } from "../../../scripts/local/skipping.mjs";
import { sql } from "./database.mjs";
import { startPostgresWithReader } from "./own-postgres.mjs";
import { eventually, startServer } from "./server.mjs";

export const MINUTE = 60_000;
export const BY_CUSTOMER = "SELECT count(*) FROM orders WHERE customer = $1";
export const BY_ID = "SELECT note FROM orders WHERE id = $1";
export const NAP = "SELECT pg_sleep($1)";
/** This counts the server's looks at the connections, which tells that a watch has begun. */
export const LOOKS =
  "SELECT coalesce(sum(calls), 0)::int AS n FROM pg_stat_statements WHERE query LIKE '%AS looks%' AND query NOT LIKE '%pg_stat_statements%'";

const SETUP = `
  CREATE EXTENSION pg_stat_statements;
  CREATE TABLE orders (id int PRIMARY KEY, customer int, note text);
  INSERT INTO orders SELECT n, n % 50000, 'a note' FROM generate_series(1, 200000) n;
  CREATE INDEX orders_customer ON orders (customer);
  ANALYZE orders;
  GRANT pg_read_all_stats TO reader;
  GRANT SELECT ON orders TO reader`;

/** `url` is the reader's. The options are those of startPostgres. */
export async function startShop(t, { settings, ...options } = {}) {
  const quiet = { autovacuum: "off", max_parallel_workers_per_gather: "0", ...settings };
  const postgres = await startPostgresWithReader(t, { settings: quiet, ...options });
  const run = (text) => sql(postgres.superuserUrl, text);
  await run(SETUP);

  /** Runs a statement so many times, on one new connection. */
  async function repeat(times, text, value = 7) {
    const client = new pg.Client(postgres.superuserUrl);
    await client.connect();
    for (let done = 0; done < times; done++) await client.query(text, [value]);
    await client.end();
  }

  /** Waits until a counter, such as `numscans`, reaches `least`. Postgres reports them some time after the work. */
  function untilCounted(counter, relation, least) {
    const read = `SELECT pg_stat_get_${counter}('${relation}'::regclass)::int AS n`;
    return eventually(async () => assert.ok((await run(read))[0].n >= least, read));
  }
  return { ...postgres, run, repeat, untilCounted };
}

/** Serves `url` with history on, under a clock that only the test moves. */
export async function startHistory(t, url, { vars, ...options } = {}) {
  const server = await startServer(t, url, {
    entry: SKIPPING_ENTRY,
    vars: { HISTORY_INTERVAL_S: "300", ...vars },
    ...options,
  });
  const since = (since, others) => server.json("get_activity", { since, ...others });

  /** Takes a sample after so many minutes, and gives its time. */
  async function sampleAfter(minutes = 5, client = server) {
    const time = await skip(server.url, minutes * MINUTE);
    await client.json("get_activity", { since: "1s" });
    return time;
  }
  const start = await sampleAfter(0);
  return { ...server, since, sampleAfter, start };
}

export const rowOf = (rows, text) => rows.find(({ query }) => query === text);
export const kindsOf = ({ changes }) =>
  changes.map(({ kind, object }) => `${kind} ${object}`).sort();

/** Goes by blocks for the size of the change, since times depend on the machine. */
export function assertLostIndex(regression) {
  const { mean_ms, earlier_mean_ms, blocks_per_call, earlier_blocks_per_call } = regression;
  const hasGrown = +mean_ms > +earlier_mean_ms && blocks_per_call > 100 * earlier_blocks_per_call;
  assert.ok(hasGrown, JSON.stringify(regression));
}
