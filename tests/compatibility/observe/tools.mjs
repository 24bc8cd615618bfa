// A deployment's tools: their arguments, and the fields of their results.
import assert from "node:assert/strict";
import pg from "pg";
import { TOOL_PREFIX } from "../../../scripts/lib/identity.mjs";
import { eventually } from "../../worker/harness/server.mjs";
import { fieldsOf, without } from "./fields.mjs";

const SLOW_QUERY = "SELECT * FROM events WHERE label = 'e7'";
const DESCRIBED = ["customers", "orders", "coupons", "visits", "visits_2026", "paid_orders"];

const READS = {
  execute_sql: [
    { query: "SELECT *, announce(), 0.5::float8 AS half FROM orders WHERE id > $1", params: [0] },
  ],
  explain_query: [
    { query: SLOW_QUERY },
    { query: SLOW_QUERY, hypothetical_indexes: ["CREATE INDEX ON events (label)"] },
  ],
  list_tables: [{ schemas: ["public"] }, { search: "total" }],
  describe_table: DESCRIBED.map((table) => ({ table, schema: "public" })),
  find_joins: [{ from: "customers", to: "coupons" }],
  list_migrations: [{}],
  list_extensions: [{}],
  generate_typescript_types: [{}],
  get_advisors: [{}],
  suggest_indexes: [{ queries: [SLOW_QUERY, "SELECT * FROM missing"] }, {}],
  get_node_status: [{}],
  get_learning_health: [{}],
  list_synapses: [{ signal_type: "Data" }],
  list_journal: [{}],
  search_docs: [{ query: "synapse" }],
};

const CALLS = {
  "read-only": READS,
  admin: {
    ...READS,
    execute_sql: [
      ...READS.execute_sql,
      { query: "UPDATE customers SET name = name RETURNING id", max_affected_rows: 3 },
      { query: "DELETE FROM events WHERE id = 1", dry_run: true },
      { query: "UPDATE customers SET name = name; SELECT announce()" },
      { query: "VACUUM customers", transaction: false },
    ],
    apply_migration: [
      { name: "add_note", sql: "ALTER TABLE customers ADD note text", dry_run: true },
      { name: "add_note", sql: "ALTER TABLE customers ADD note text; SELECT announce()" },
    ],
    init_schema: [{ confirm: true }],
  },
  scoped: {
    query_data: [{ query: "SELECT * FROM orders WHERE id > $1", params: [0] }],
    get_schema: [{}],
  },
};

export async function observeTools(server, kind, databaseUrl) {
  const tools = {};
  for (const { name, inputSchema, annotations } of (await server.rpc("tools/list")).tools) {
    const tool = name.slice(TOOL_PREFIX.length);
    const results = [];
    if (tool === "get_activity") results.push(await activityDuringWait(server, databaseUrl));
    for (const args of CALLS[kind][tool] ?? []) results.push(await server.json(tool, args));
    tools[name] = {
      readOnly: annotations.readOnlyHint,
      arguments: withoutWording(inputSchema),
      result: fieldsOf(without(["notes"], results)),
    };
  }
  return tools;
}

function withoutWording({ description, title, properties, items, ...schema }) {
  if (items) schema.items = withoutWording(items);
  if (properties) {
    const entries = Object.entries(properties);
    schema.properties = Object.fromEntries(entries.map(([name, s]) => [name, withoutWording(s)]));
  }
  return schema;
}

async function activityDuringWait(server, databaseUrl) {
  const lock = "BEGIN; SELECT pg_advisory_xact_lock(1)";
  const [holder, waiter] = [new pg.Client(databaseUrl), new pg.Client(databaseUrl)];
  await Promise.all([holder.connect(), waiter.connect()]);
  await holder.query(lock);
  const waiting = waiter.query(lock);
  try {
    await eventually(async () => {
      const { rowCount } = await holder.query("SELECT FROM pg_locks WHERE NOT granted");
      assert.equal(rowCount, 1);
    });
    // The Worker's earlier connections may still be closing, and the holder may not yet be idle.
    const pids = [holder.processID, waiter.processID];
    return await eventually(async () => {
      const result = await server.json("get_activity");
      const activity = result.activity.filter(({ pid }) => pids.includes(pid));
      assert.deepEqual(activity.map((row) => row.wait_event).sort(), ["ClientRead", "advisory"]);
      return { ...result, activity };
    });
  } finally {
    await holder.end();
    await waiting;
    await waiter.end();
  }
}
