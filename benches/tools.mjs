// Every general tool, through the command and through the Worker, on a small database and on one like
// a real application's. `BENCH_WORK` picks the calls whose name matches it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { count, interleave, median, milliseconds, settled, table } from "./lib/figures.mjs";
import { largeSchema } from "./lib/large-schema.mjs";
import { startRelay } from "./lib/relay.mjs";
import { createDatabase, run, startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startCommand } from "./lib/stdio.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

/** @typedef {{wide: string, empty: string, far: string, word: string}} Names */
/** @typedef {{call: (name: string, args: object) => Promise<import("./lib/client.mjs").ToolResult>}} Client */

const read = (/** @type {string} */ path) => readFileSync(new URL(path, import.meta.url), "utf8");
const SMALL = { wide: "film", empty: "copy", far: "tongue", word: "film" };
const LARGE = { wide: "invoice", empty: "interview", far: "parcel", word: "overdue invoices" };
// This is long enough for the clean-up that follows a reply to pass the relay.
const SETTLE_MS = 100;

const byTitle = (/** @type {Names} */ { wide }) => `SELECT * FROM ${wide} WHERE title = 'a'`;

/** @type {[label: string, tool: string, args: (names: Names) => object][]} */
const CALLS = [
  ["Query one row", "execute_sql", ({ wide }) => ({ query: `SELECT id FROM ${wide} LIMIT 1` })],
  ["List the tables", "list_tables", () => ({})],
  ["Search them", "list_tables", ({ word }) => ({ search: word })],
  ["Describe a table", "describe_table", ({ wide }) => ({ table: wide })],
  ["Define it", "get_definition", ({ wide }) => ({ name: wide })],
  ["Find joins", "find_joins", ({ empty, far }) => ({ from: empty, to: far })],
  ["Show the schema", "show_schema", () => ({})],
  ["TypeScript types", "generate_typescript_types", () => ({ schemas: ["public"] })],
  ["List extensions", "list_extensions", () => ({})],
  ["List migrations", "list_migrations", () => ({})],
  [
    "Review one statement",
    "review_migration",
    ({ wide }) => ({ sql: `ALTER TABLE ${wide} ADD x int` }),
  ],
  ["Profile an empty table", "profile_table", ({ empty }) => ({ table: empty })],
  ["Profile a wide table", "profile_table", ({ wide }) => ({ table: wide })],
  ["Find a value", "find_value", () => ({ text: "Item 17" })],
  ["Explain", "explain_query", (names) => ({ query: byTitle(names) })],
  [
    "Chart",
    "chart_query",
    ({ wide }) => ({ query: `SELECT title, count(*) FROM ${wide} GROUP BY 1` }),
  ],
  ["Suggest indexes", "suggest_indexes", (names) => ({ queries: [byTitle(names)] })],
  ["Activity", "get_activity", () => ({})],
  ["Security advisors", "get_advisors", () => ({ category: "security" })],
  ["Performance advisors", "get_advisors", () => ({ category: "performance" })],
];

export default function tools() {
  return withServers(async (keep) => {
    const large = await keep(startDatabase(`${largeSchema()}; ${read("lib/application.sql")}`));
    const small = await keep(createDatabase(large));
    await run(small.url, `${read("lib/film.sql")}; ANALYZE film, copy`);
    const pooled = await keep(startPooler(large));
    const relay = await keep(startRelay(large.url));
    const worker = (/** @type {string} */ url) => {
      const hyperdrive = Object.assign(new URL(url), { port: new URL(pooled.url).port }).href;
      return keep(startBareWorker({ hyperdrive }));
    };
    const doors = {
      smallCommand: await keep(startCommand([small.url])),
      smallWorker: await worker(small.url),
      largeCommand: await keep(startCommand([large.url])),
      largeWorker: await worker(large.url),
    };
    const relayed = await keep(startCommand([relay.url]));

    const rows = [];
    const chosen = new RegExp(process.env.BENCH_WORK ?? "", "i");
    for (const [label, tool, argsFor] of CALLS.filter(([label]) => chosen.test(label))) {
      const call = async (/** @type {Client} */ client, /** @type {Names} */ names) => {
        const result = await client.call(TOOL_PREFIX + tool, argsFor(names));
        assert.ok(!result.isError, `${label}: ${result.text}`);
        return result;
      };
      const contenders = Object.entries(doors).map(([name, door]) => [
        name,
        settled(() => call(door, name.startsWith("small") ? SMALL : LARGE)),
      ]);
      const counts = { warmUp: 2, rounds: 9 };
      const samples = await step(label, () => interleave(Object.fromEntries(contenders), counts));
      await sleep(SETTLE_MS);
      const before = relay.roundTrips();
      const { text } = await call(relayed, LARGE);
      const trips = relay.roundTrips() - before;
      const times = Object.values(samples).map((each) => milliseconds(median(each)));
      rows.push([label, ...times, trips, count(text.length)]);
    }
    const places = ["Small, command", "Small, Worker", "Large, command", "Large, Worker"];
    return table(["Call", ...places, "Round trips", "Characters"], rows);
  });
}
