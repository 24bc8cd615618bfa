// What each setting does. Every outcome here would differ if the setting were ignored.
import { startRelay } from "../../../benches/lib/relay.mjs";
import { toolName } from "../../worker/harness/server.mjs";
import { deploy } from "../deployments.mjs";
import { send, summarise } from "./routes.mjs";

const ONE = { query: "SELECT 1" };
const ORDERS = { query: "TABLE orders" };

const statusOf = async (server, request) => (await send(server, request)).status;
const works = async (server, tool, args) => !(await server.call(tool, args)).isError;

async function lists(server, tool, path) {
  const request = { path, body: { jsonrpc: "2.0", id: 1, method: "tools/list" } };
  const { body } = await send(server, request);
  return body.result.tools.some(({ name }) => name === toolName(tool));
}

const PROBES = {
  HYPERDRIVE: async ({ plain }) => ({ connects: await works(await plain(), "execute_sql", ONE) }),

  async DATABASE_URL({ plain }) {
    return { connects: await works(await plain({}, { via: "direct" }), "execute_sql", ONE) };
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

export async function observeSettings(cluster) {
  const settings = {};
  for (const [name, probe] of Object.entries(PROBES)) {
    // Each probe's Workers stop with it, or twenty would be running by the end.
    const cleanups = [];
    const t = { after: (cleanup) => cleanups.unshift(cleanup) };
    const starter = (kind) => (vars, options) => deploy(t, cluster, kind, { vars, ...options });
    const [plain, scoped] = [starter("read-only"), starter("scoped")];
    try {
      settings[name] = await probe({ t, plain, scoped, urls: cluster.urls });
    } finally {
      for (const cleanup of cleanups) await cleanup();
    }
  }
  return settings;
}
