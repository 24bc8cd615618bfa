// A stream of varied calls, a tenth of them bad. Every answer must carry its own call's number.
import assert from "node:assert/strict";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";

/**
 * @typedef {ReturnType<typeof import("./client.mjs").timedClient>} Client
 * @typedef {(client: Client, n: number) => Promise<void>} Call
 */

const EXECUTE_SQL = `${TOOL_PREFIX}execute_sql`;

/**
 * @param {Client} client
 * @param {object} args
 */
async function json(client, args) {
  const result = await client.call(EXECUTE_SQL, { ...args, response_format: "json" });
  assert.ok(!result.isError, result.text);
  return result.structuredContent;
}

/**
 * @param {(n: number) => object} args
 * @param {(n: number) => string} expected
 * @returns {Call}
 */
const failing = (args, expected) => async (client, n) => {
  const { isError, text } = await client.call(EXECUTE_SQL, args(n));
  assert.ok(isError && text.includes(expected(n)), `Call ${n}: ${text}`);
};

/** @type {Call[]} */
const GOOD = [
  async (client, n) => {
    const { rows } = await json(client, { query: `SELECT ${n} AS n` });
    assert.deepEqual(rows, [{ n }]);
  },
  async (client, n) => {
    const { text } = await client.call(EXECUTE_SQL, { query: `SELECT 'call ${n}' AS said` });
    assert.ok(text.includes(`|call ${n}|`), `Call ${n}: ${text}`);
  },
  async (client, n) => {
    const params = [`é ${n} 😀`, { n }];
    const { rows } = await json(client, { query: "SELECT $1::text AS a, $2::jsonb AS b", params });
    assert.deepEqual(rows, [{ a: params[0], b: params[1] }]);
  },
  async (client, n) => {
    const query = `SELECT ARRAY[${n}, g] AS pair FROM generate_series(1, ${n % 50}) g`;
    const expected = Array.from({ length: n % 50 }, (_, index) => ({ pair: [n, index + 1] }));
    assert.deepEqual((await json(client, { query })).rows, expected);
  },
  async (client, n) => {
    const query = `SELECT repeat('${n},', 200) AS long FROM generate_series(1, 100)`;
    const { rows, truncated } = await json(client, { query });
    assert.ok(truncated && rows.length > 0);
    assert.deepEqual(rows, Array(rows.length).fill({ long: `${n},`.repeat(200) }));
  },
  async (client, n) => {
    // What an earlier call on the same pooled connection set must be gone.
    const query = `SELECT current_setting('work_mem') AS was, set_config('work_mem', '${n + 5001}kB', false)`;
    assert.equal((await json(client, { query })).rows[0].was, "4MB");
  },
  async (client) => {
    const { result } = await client.rpc("tools/list");
    assert.ok(result.tools.some((/** @type {{name: string}} */ { name }) => name === EXECUTE_SQL));
  },
];

/** @type {Call[]} */
const BAD = [
  failing(
    (n) => ({ query: `SELECT * FROM missing_${n}` }),
    (n) => `"missing_${n}" does not exist`,
  ),
  failing(
    (n) => ({ query: `SELEC_${n} 1` }),
    (n) => `near "SELEC_${n}"`,
  ),
  failing(
    (n) => ({ query: `SELECT (CASE g WHEN 9 THEN 'x${n}' END)::int FROM generate_series(1, 9) g` }),
    (n) => `"x${n}"`,
  ),
  failing(
    (n) => ({ query: `SELECT ${n}`, limit: "plenty" }),
    () => "`limit`",
  ),
  failing(
    (n) => ({ query: `SELECT ${"(".repeat(20_000)}${n}` }),
    () => "SQLSTATE: 42601",
  ),
  async (client, n) => {
    const { status, body } = await client.post(`{"id": ${n}, "params": {`);
    assert.deepEqual([status, JSON.parse(body).error.code], [400, -32700]);
  },
  (client, n) => assert.rejects(client.call(`nothing_${n}`), new RegExp(`-32602.*nothing_${n}\\b`)),
];

/**
 * Rejects at the first wrong answer.
 * @param {Client} client
 * @param {{calls: number, atOnce: number, also?: Call[]}} load `also` joins the good calls.
 */
export async function runMixedCalls(client, { calls, atOnce, also = [] }) {
  const good = [...GOOD, ...also];
  let next = 0;
  const caller = async () => {
    while (next < calls) {
      const n = next++;
      const call = n % 10 === 0 ? BAD[(n / 10) % BAD.length] : good[n % good.length];
      await call?.(client, n).catch((error) => {
        next = calls;
        throw error;
      });
    }
  };
  await Promise.all(Array.from({ length: atOnce }, caller));
}
