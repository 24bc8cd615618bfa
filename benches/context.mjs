// What the server's answers take of a model's context.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { startDbHub } from "./lib/dbhub.mjs";
import { count, table } from "./lib/figures.mjs";
import { ROOMY } from "./lib/orders.mjs";
import { run, startDatabase, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const CREATE_CONTACTS = `
  CREATE TABLE contacts AS
  SELECT 'C-' || 1000 + n AS reference,
         (ARRAY['Ada', 'Bongani', 'Chloé', 'Dmitri'])[1 + n % 4] AS first_name,
         (ARRAY['Okafor', 'Lindqvist', 'O''Neill'])[1 + n % 3] AS last_name,
         'contact.' || n || '@example.com' AS email,
         '+44 20 7946 0' || 100 + n AS phone,
         (ARRAY['Northern Freight', 'Harbour & Sons', 'Alder Foods'])[1 + n % 3] AS company,
         (ARRAY['Buyer', 'Head of operations'])[1 + n % 2] AS job_title,
         n || ' Station Road' AS street,
         (ARRAY['Leeds', 'Bristol', 'Glasgow', 'Cardiff', 'York'])[1 + n % 5] AS city,
         'United Kingdom' AS country,
         (ARRAY['active', 'on_hold', 'closed'])[1 + n % 3] AS status,
         'Asked for a quote, and wants a call in week ' || n % 52 AS note
  FROM generate_series(1, 100) n`;
const QUERY = "SELECT * FROM contacts";

export default function context() {
  return withServers(async (keep) => {
    const { url } = await keep(startDatabase(CREATE_CONTACTS));
    const databases = ["production", "staging"].map((name) => ({ name, connection: "HYPERDRIVE" }));
    const everything = { DATABASES: databases, SIGNING_SECRET: randomUUID() };
    const widest = await keep(startBareWorker({ hyperdrive: url, vars: everything }));
    const worker = await keep(startBareWorker({ hyperdrive: url, vars: ROOMY }));
    const dbhub = await keep(startDbHub(url));

    const { result: list } = await widest.rpc("tools/list");
    const listBytes = Buffer.byteLength(JSON.stringify(list));
    const csvBytes = Buffer.byteLength(csv(await run(url, QUERY)));
    const tool = `${TOOL_PREFIX}execute_sql`;
    /** @param {import("./lib/client.mjs").ToolResult} answer */
    const size = ({ text }) => {
      assert.equal(text.match(/@example\.com/g)?.length, 100, text);
      const bytes = Buffer.byteLength(text);
      return `${count(bytes)} bytes, ${(bytes / csvBytes).toFixed(2)} times the CSV`;
    };
    const asJson = { query: QUERY, response_format: "json" };
    return table(
      ["Text", "Size"],
      [
        [`\`tools/list\`, ${list.tools.length} tools`, `${count(listBytes)} bytes`],
        ["100 rows as Markdown", size(await worker.call(tool, { query: QUERY }))],
        ["The same as JSON", size(await worker.call(tool, asJson))],
        ["The same from DBHub", size(await dbhub.call("execute_sql", { sql: QUERY }))],
      ],
    );
  });
}

/** @param {Record<string, string>[]} rows None holds a quotation mark or a line break. */
function csv(rows) {
  return [Object.keys(rows[0] ?? {}), ...rows.map(Object.values)]
    .map((cells) => `${cells.map((cell) => (cell.includes(",") ? `"${cell}"` : cell)).join()}\n`)
    .join("");
}
