// A deployment's tools: their arguments, and the fields of their results.
import assert from "node:assert/strict";
import pg from "pg";
import { TOOL_PREFIX } from "../../../scripts/lib/identity.mjs";
import { eventually } from "../../worker/harness/server.mjs";
import { fieldsOf, without } from "./fields.mjs";

const SLOW_QUERY = "SELECT * FROM events WHERE label = 'e7'";
const GENERIC = "SELECT * FROM events WHERE id = $1";
const RISKY_SCRIPT = `
  CREATE INDEX ON events (label);
  ALTER TABLE events ALTER id TYPE bigint;
  ALTER TABLE orders DROP status CASCADE;
  ALTER TABLE customers ADD code text NOT NULL;
  DO $$ BEGIN EXECUTE 'SELECT 1'; END $$;
  DROP TABLE missing`;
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
  chart_query: [
    { query: "SELECT placed_at, status, total FROM orders WHERE id <> $1", params: [2] },
    {
      query: "SELECT label, id FROM events LIMIT 3",
      kind: "bar",
      x: "label",
      y: ["id"],
      title: "A",
    },
  ],
  get_definition: [{ name: "orders" }, { name: "announce()" }, { name: "email" }],
  show_schema: [{ schema: "public" }, { tables: ["coupons"] }],
  review_migration: [{ sql: RISKY_SCRIPT }],
  profile_table: [{ table: "orders" }, { table: "events", schema: "public", columns: ["label"] }],
  find_value: [{ text: "rye" }, { text: "hill", tables: ["customers"], limit: 5, seconds: 10 }],
};

const WRITES = {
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
};

/** These show the fields that only a later release's arguments bring out. */
const WITH_EVERYTHING = {
  execute_sql: [
    ...WRITES.execute_sql,
    { query: "UPDATE tally SET n = 2 WHERE name = 'first'", dry_run: true },
  ],
  explain_query: [
    ...READS.explain_query,
    { query: `${SLOW_QUERY} ORDER BY id`, analyze: true },
    { query: GENERIC },
  ],
  chart_query: [{ query: "SELECT placed_at, status, total FROM orders", series: "status" }],
  describe_table: [...READS.describe_table, { table: "bookings" }],
  list_tables: [...READS.list_tables, { search: "announce" }],
  apply_migration: [
    {
      name: "widen",
      sql: "ALTER TABLE tally ALTER n TYPE bigint",
      dry_run: true,
      max_lock_ms: 9000,
    },
    { name: "by_name", sql: "CREATE INDEX CONCURRENTLY ON customers (name)", transaction: false },
    WRITES.apply_migration[1],
    { name: "greet", sql: "SELECT announce()" },
  ],
  export_query: [{ query: "SELECT * FROM orders WHERE id > $1", params: [0], format: "jsonl" }],
  compare_schemas: [
    { from: "shop", to: "empty" },
    { from: "empty", to: "shop", schema: "saved" },
  ],
  orders_of: [{ customer: 1, wanted: "paid", limit: 5 }],
  count_up: [{ counter: "saved tool" }, { counter: "saved tool", dry_run: true }],
};

/** These are made while one table is locked, and an index on another waits for a writer. */
const DURING_LOCKS = {
  get_activity: {},
  review_migration: { sql: "ALTER TABLE vault ADD note text" },
  find_value: { text: "rye", tables: ["vault", "customers"] },
  compare_schemas: { from: "shop", to: "as_reader" },
};

const CALLS = {
  "read-only": READS,
  admin: { ...READS, ...WRITES },
  everything: { ...READS, ...WRITES, ...WITH_EVERYTHING },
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
    if (kind === "everything" && DURING_LOCKS[tool]) {
      results.push(await duringLocks(databaseUrl, () => server.json(tool, DURING_LOCKS[tool])));
    }
    // Where there are several databases, a write must name one.
    const database = inputSchema.properties.database && "shop";
    for (const args of CALLS[kind][tool] ?? []) {
      results.push(await server.json(tool, { ...args, database }));
    }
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

function activityDuringWait(server, databaseUrl) {
  const lock = "BEGIN; SELECT pg_advisory_xact_lock(1)";
  // The Worker's earlier connections may still be closing, and the holder may not yet be idle.
  const observe = async (pids) => {
    const result = await server.json("get_activity");
    const activity = result.activity.filter(({ pid }) => pids.includes(pid));
    assert.deepEqual(activity.map((row) => row.wait_event).sort(), ["ClientRead", "advisory"]);
    return { ...result, activity };
  };
  return duringWait(databaseUrl, lock, lock, (pids) => eventually(() => observe(pids)));
}

function duringLocks(databaseUrl, call) {
  const holding = "BEGIN; LOCK vault; LOCK tally IN ROW EXCLUSIVE MODE";
  return duringWait(
    databaseUrl,
    holding,
    "CREATE INDEX CONCURRENTLY ON tally (n)",
    async (pids) => {
      const { activity, ...result } = await call();
      const blocked = activity?.filter(({ pid }) => pid === pids[1]);
      return { ...result, ...(blocked && { activity: blocked }) };
    },
  );
}

/** Runs `observe` with the pids of two connections, while the second waits for the first. */
async function duringWait(databaseUrl, holding, waiting, observe) {
  const options = { connectionString: databaseUrl, application_name: "shop" };
  const [holder, waiter] = [new pg.Client(options), new pg.Client(options)];
  await Promise.all([holder.connect(), waiter.connect()]);
  await holder.query(holding);
  const waited = waiter.query(waiting);
  try {
    await eventually(async () => {
      const { rowCount } = await holder.query("SELECT FROM pg_locks WHERE NOT granted");
      assert.equal(rowCount, 1);
    });
    return await observe([holder.processID, waiter.processID]);
  } finally {
    await holder.end();
    await waited;
    await waiter.end();
  }
}
