// What each setting does. Every outcome here would differ if the setting were ignored.
import { startRelay } from "../../../benches/lib/relay.mjs";
import { changeUrl, sql } from "../../worker/harness/database.mjs";
import { toolName } from "../../worker/harness/server.mjs";
import { linesOf } from "./logs.mjs";
import { lists, ONE, statusOf, works } from "./probes.mjs";
import { send, summarise } from "./routes.mjs";

const ORDERS = { query: "TABLE orders" };

export const SETTINGS = {
  HYPERDRIVE: async ({ plain }) => ({ connects: await works(await plain(), "execute_sql", ONE) }),

  async DATABASE_URL({ plain }) {
    return { connects: await works(await plain({}, { via: "direct" }), "execute_sql", ONE) };
  },

  async "DATABASE_URL, its parameters"({ plain, urls }) {
    await sql(urls.superuser, "CREATE ROLE spaced LOGIN PASSWORD 'a b' IN ROLE mcp_reader");
    async function placeAt(changes) {
      const server = await plain(
        {},
        { via: "direct", databaseUrl: changeUrl(urls.reader, changes) },
      );
      const args = { query: "TABLE place", response_format: "json" };
      const params = { name: toolName("execute_sql"), arguments: args };
      const { body } = await send(server, {
        body: { jsonrpc: "2.0", id: 1, method: "tools/call", params },
      });
      return body.result?.structuredContent?.rows[0].name ?? false;
    }
    return {
      options: await placeAt({ search: "options=-c%20search_path%3Dannex" }),
      schema: await placeAt({ search: "schema=annex" }),
      plusAsSpace: await placeAt({ username: "spaced", password: "", search: "password=a+b" }),
    };
  },

  async DATABASES({ plain, urls }) {
    const DATABASES = [
      { name: "live", description: "Amounts are in cents.", connection: "HYPERDRIVE" },
      { name: "copy", connection: "COPY" },
    ];
    const server = await plain({ DATABASES, COPY: urls.owner });
    async function loginOf(database) {
      const result = await server.json("execute_sql", { query: "SELECT current_user", database });
      return { database: result.database, rows: result.rows };
    }
    const { instructions } = await server.rpc("initialize", { protocolVersion: "2025-11-25" });
    return {
      unnamed: await loginOf(),
      named: await loginOf("copy"),
      logged: (await linesOf(server, "tool_call"))[0].database,
      isDescribed: instructions.includes(DATABASES[0].description),
    };
  },

  async TIME_ZONE({ plain }) {
    const server = await plain({ TIME_ZONE: "Europe/Oslo" });
    const instant = "timestamptz '2031-02-28 23:30Z'";
    const [row] = await server.rows(`SELECT ${instant}::date AS day, ${instant} AS instant`);
    return row;
  },

  async SAVED_TOOLS_SCHEMA({ plain }) {
    const server = await plain({ SAVED_TOOLS_SCHEMA: "saved" });
    return {
      rows: (await server.json("orders_of", { customer: 1 })).rows,
      listsVolatile: await lists(server, "count_up"),
    };
  },

  async MCP_AUTH_TOKEN({ plain }) {
    const tokens = ["the-old-token-of-these-tests", "the-new-token-of-these-tests"];
    const server = await plain({ MCP_AUTH_TOKEN: tokens.join(",") });
    const [old, current, other] = await Promise.all(
      [...tokens, "another"].map((token) => statusOf({ ...server, token })),
    );
    return { old, current, other };
  },

  async ALLOW_WRITES({ plain }) {
    return { listsWrites: await lists(await plain({ ALLOW_WRITES: "true" }), "apply_migration") };
  },

  async ALLOW_PRIVILEGED_LOGIN({ plain, urls }) {
    const runs = async (vars) =>
      works(await plain(vars, { databaseUrl: urls.superuser }), "execute_sql", ONE);
    return { unset: await runs(), set: await runs({ ALLOW_PRIVILEGED_LOGIN: "true" }) };
  },

  async NTL_SCHEMA({ plain }) {
    const server = await plain({ NTL_SCHEMA: "public" });
    return { findsLedger: (await server.json("list_migrations")).ledger_exists };
  },

  async STATEMENT_TIMEOUT_MS({ plain }) {
    const server = await plain({ STATEMENT_TIMEOUT_MS: "200" });
    const { text } = await server.call("execute_sql", { query: "SELECT pg_sleep(2)" });
    return { cancels: text.includes("57014") };
  },

  async MAX_OUTPUT_CHARS({ plain }) {
    const server = await plain({ MAX_OUTPUT_CHARS: "1000" });
    const query = "SELECT generate_series(1, 500)";
    return { cuts: (await server.json("execute_sql", { query })).truncated };
  },

  async PG_PIPELINE({ t, plain, urls }) {
    const relay = await startRelay(urls.reader);
    t.after(() => relay.stop());
    async function repliesBeforeQuery(PG_PIPELINE) {
      const server = await plain({ PG_PIPELINE }, { databaseUrl: relay.url });
      const link = relay.next(() => undefined);
      await server.rows("SELECT 'marker'");
      const { messages } = await link;
      const query = messages.findIndex(({ bytes }) => bytes.includes("marker"));
      return messages.slice(0, query).filter(({ type }) => type === "Z").length;
    }
    const [on, off] = [await repliesBeforeQuery("true"), await repliesBeforeQuery("false")];
    return { sendsQuerySooner: on < off };
  },

  async STRUCTURED_CONTENT({ plain }) {
    const server = await plain({ STRUCTURED_CONTENT: "always" });
    return { besideMarkdown: "structuredContent" in (await server.call("execute_sql", ONE)) };
  },

  async TOOL_GROUPS({ plain }) {
    const server = await plain({ TOOL_GROUPS: "sql,diagnostics,ntl" });
    return {
      listsNamed: await lists(server, "execute_sql"),
      listsOthers: await lists(server, "list_tables"),
      listsWhatTheUrlLeavesOut: await lists(server, "execute_sql", "/mcp?groups=ntl"),
    };
  },

  async "TOOL_GROUPS, without sql and data"({ plain }) {
    const server = await plain({ TOOL_GROUPS: "diagnostics" });
    const customers = "table_to_xml('customers', true, true, '')::text";
    const queries = [`SELECT * FROM orders WHERE id = substring(${customers} FROM 'O.Neill')::int`];
    const [{ reason }] = (await server.json("suggest_indexes", { queries })).queries;
    return { errorQuotesRow: reason.includes("O'Neill") };
  },

  async ALLOWED_ORIGINS({ plain }) {
    const server = await plain({ ALLOWED_ORIGINS: "https://app.example" });
    const from = (Origin) => statusOf(server, { headers: { Origin } });
    return { listed: await from("https://app.example"), loopback: await from("http://localhost") };
  },

  async RATE_LIMITER({ plain }) {
    const server = await plain({}, { rateLimit: { limit: 1, period: 60 } });
    const params = { name: toolName("execute_sql"), arguments: ONE };
    // Three are over the limit even if a new period starts among them.
    const body = [1, 2, 3].map((id) => ({ jsonrpc: "2.0", id, method: "tools/call", params }));
    return summarise(await send(server, { body }));
  },

  async "a bad value"({ plain }) {
    const server = await plain({ MAX_OUTPUT_CHARS: "many" });
    const health = await statusOf(server, { method: "GET", path: "/health" });
    return { ...summarise(await send(server)), health };
  },

  async SCOPE_SCHEMA({ scoped }) {
    const server = await scoped({ SCOPE_SCHEMA: "elsewhere" });
    return { findsView: await works(server, "query_data", ORDERS) };
  },

  async SCOPE_ROLE({ scoped }) {
    const reads = async (SCOPE_ROLE) => works(await scoped({ SCOPE_ROLE }), "query_data", ORDERS);
    return { granted: await reads("agent_query_reader"), other: await reads("mcp_reader") };
  },

  async SCOPE_TOKEN_SECRET({ scoped }) {
    const secret = "another secret that signs tokens in these tests";
    const server = await scoped({ SCOPE_TOKEN_SECRET: secret });
    return { its: await statusOf(server.asTenant("1", secret)), other: await statusOf(server) };
  },

  async SCOPE_SIGNING_KEY({ scoped }) {
    const server = await scoped({ SCOPE_SIGNING_KEY: "fedcba9876543210".repeat(4) });
    return { readsWithAnotherKey: await works(server, "query_data", ORDERS) };
  },
};
