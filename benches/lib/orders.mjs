// The work that is timed: rows of five mixed columns, and a check of every value in an answer.
import assert from "node:assert/strict";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";

/** @typedef {Pick<ReturnType<typeof import("./client.mjs").timedClient>, "call">} Client */

const ROWS = 20_000;
const EPOCH = "2030-01-01T00:00:00Z";

export const CREATE_ORDERS = `
  CREATE TABLE orders AS
  SELECT n AS id, 'Customer number ' || n AS customer, (n * 1.25)::numeric(12, 2) AS total,
         timestamptz '${EPOCH}' + n * interval '61 s' AS placed, n % 3 = 0 AS paid
  FROM generate_series(1, ${ROWS}) n;
  ALTER TABLE orders ADD PRIMARY KEY (id)`;

/** Enough for 1,000 rows in either format. */
export const ROOMY = { MAX_OUTPUT_CHARS: "200000" };

export const EMPTY_WORKER = `export default {
  fetch: async (request) => Response.json({ id: (await request.json()).id, result: {} }),
};`;

/**
 * Each round asks for other rows, so that no cache could answer.
 * @param {number} round
 * @param {number} size
 */
export function ordersQuery(round, size) {
  const first = 1 + ((round * 37) % (ROWS - size));
  const where = size === 1 ? `= ${first}` : `BETWEEN ${first} AND ${first + size - 1} ORDER BY id`;
  const expected = Array.from({ length: size }, (_, index) => {
    const id = first + index;
    const placed = new Date(Date.parse(EPOCH) + id * 61_000).toISOString();
    return [id, `Customer number ${id}`, (id * 1.25).toFixed(2), placed, id % 3 === 0].join("|");
  });
  return { sql: `SELECT * FROM orders WHERE id ${where}`, expected };
}

/**
 * @param {Client} worker
 * @param {ReturnType<typeof ordersQuery>} query
 * @param {string} [format]
 */
export async function timeOurs(worker, { sql, expected }, format) {
  const args = { query: sql, response_format: format };
  const { ms, text, isError } = await worker.call(`${TOOL_PREFIX}execute_sql`, args);
  assert.ok(!isError, text);
  const rows =
    format === "json"
      ? JSON.parse(text).rows.map(joinValues)
      : Array.from(text.matchAll(/^\|(\d.*)\|$/gm), ([, cells]) => cells);
  assert.deepEqual(rows, expected);
  return ms;
}

/**
 * @param {Client} dbhub
 * @param {ReturnType<typeof ordersQuery>} query
 */
export async function timeDbHub(dbhub, { sql, expected }) {
  const { ms, text, isError } = await dbhub.call("execute_sql", { sql });
  assert.ok(!isError, text);
  /** @type {{placed: string}[]} */
  const rows = JSON.parse(text).data.statements[0].rows;
  const inIso = rows.map((row) => ({ ...row, placed: new Date(row.placed).toISOString() }));
  assert.deepEqual(inIso.map(joinValues), expected);
  return ms;
}

/** @param {object} row */
function joinValues(row) {
  return Object.values(row).join("|");
}
