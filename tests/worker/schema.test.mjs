// The schema tools in the built Worker, on the demo's shop.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { BACKENDS, createDatabase, needs } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const setup = readFileSync(new URL("../../sql/demo/shop.sql", import.meta.url), "utf8");

for (const [name, url] of Object.entries(BACKENDS)) {
  test(`from a search to a right query, on ${name}`, needs(url), async (t) => {
    const database = await createDatabase(t, url, { setup });
    const server = await startServer(t, database.url);

    const { tables } = await server.json("list_tables", { search: "LOYALTY" });
    assert.deepEqual(
      tables.map((table) => [table.name, table.matched]),
      [["customers", ["comment on tier"]]],
    );

    const { columns } = await server.json("describe_table", { table: "Customers" });
    const tiers = columns.find((column) => column.name === "tier").enum_values;
    assert.deepEqual(tiers, ["standard", "silver", "gold"]);

    const { definitions } = await server.json("get_definition", { name: "customers" });
    assert.match(definitions[0].sql, /^CREATE TABLE public\.customers \(/m);
    assert.equal(definitions[0].complete, true);

    const { text } = await server.call("find_joins", { from: "customers", to: "payments" });
    assert.ok(Buffer.byteLength(text) < 4_000, text);
    const clause = text.match(/```sql\n(.+?)\n```/s)[1];
    const query = `SELECT count(*) ${clause} WHERE tier = $1`;
    const expected = await database.sql(
      `SELECT count(*) FROM payments WHERE order_id IN
         (SELECT id FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE tier = 'gold'))`,
    );
    assert.notEqual(expected[0].count, "0");
    assert.deepEqual(await server.rows(query, ["gold"]), expected);

    const mistake = await server.failure(`SELECT payments.amount ${clause}`);
    assert.match(mistake, /Did you mean payments\.amount_cents\?$/);
  });
}
