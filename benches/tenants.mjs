// What the view that docs/tenants.md recommends costs against a plain filter, and what a scoped
// call costs against an ordinary one.
import { randomBytes } from "node:crypto";
import pg from "pg";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { tenantToken } from "../scripts/lib/tenant-token.mjs";
import { scopeScript } from "../scripts/local/scoped.mjs";
import { timedClient } from "./lib/client.mjs";
import { count, interleave, median, milliseconds, table } from "./lib/figures.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const ROWS = 1_000_000;
const ROUNDS = { warmUp: 10, rounds: 60 };
/** Tenant 1 has every tenth row, and tenant 2 every thousandth. */
const TENANTS = { 1: ROWS / 10, 2: ROWS / 1000 };

const DATA = `
CREATE TABLE public.events AS
SELECT id, CASE WHEN id % 10 = 0 THEN 1 WHEN id % 1000 = 1 THEN 2 ELSE 3 + id % 997 END AS org,
       id % 7 AS kind, md5(id::text) AS body
FROM generate_series(1, ${ROWS}) id;
ALTER TABLE public.events ADD PRIMARY KEY (id);
CREATE INDEX ON public.events (org, id);
ANALYZE public.events;
CREATE VIEW agent_api.fenced WITH (security_barrier) AS
SELECT id, kind, body FROM public.events WHERE org = (SELECT agent_guard.tenant()::int) OFFSET 0;
CREATE VIEW agent_api.plain AS
SELECT id, kind, body FROM public.events WHERE org = current_setting('app.current_organization_id')::int;
CREATE VIEW agent_api.nothing AS SELECT 1 AS one`;

/** @type {Record<string, (view: string, id: number) => string>} */
const QUERIES = {
  "One row by id": (view, id) => `SELECT * FROM ${view} WHERE id = ${id}`,
  "The newest 20 rows": (view) => `SELECT * FROM ${view} ORDER BY id DESC LIMIT 20`,
  "Counts by kind": (view) => `SELECT kind, count(*) FROM ${view} GROUP BY kind ORDER BY kind`,
};

export default async function measure() {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This needs PostgreSQL 18, or micromamba to install it.");
  const server = await startPostgres(programs);
  const key = randomBytes(32).toString("hex");
  const owner = new pg.Client(server.url);
  await owner.connect();
  await owner.query(`CREATE ROLE mcp LOGIN PASSWORD '${key}'`);
  await owner.query(scopeScript({ login: "mcp", key, schema: "agent_api", reader: "reader" }));
  await owner.query(DATA);
  await owner.query("VACUUM public.events");
  await owner.end();

  const hyperdrive = Object.assign(new URL(server.url), { username: "mcp", password: key }).href;
  const secrets = { SCOPE_SIGNING_KEY: key, SCOPE_TOKEN_SECRET: key };
  const vars = { SCOPE_SCHEMA: "agent_api", SCOPE_ROLE: "reader", ...secrets };
  const scoped = await startBareWorker({ hyperdrive, vars });
  const ordinary = await startBareWorker({ hyperdrive });
  /** @param {string} tenant */
  const clientOf = (tenant) =>
    timedClient(scoped.url, tenantToken(key, { subject: "bench", tenant, hours: 1 }));

  const rows = [];
  for (const [tenant, size] of Object.entries(TENANTS)) {
    const client = clientOf(tenant);
    const id = tenant === "1" ? 500_000 : 500_001;
    for (const [name, query] of Object.entries(QUERIES)) {
      const figures = await compare(
        () => client.call(`${TOOL_PREFIX}query_data`, { query: query("plain", id) }),
        () => client.call(`${TOOL_PREFIX}query_data`, { query: query("fenced", id) }),
      );
      rows.push([name, count(size), ...figures]);
    }
  }
  const client = clientOf("1");
  const query = "TABLE agent_api.nothing";
  const [plain, fenced, ratio] = await compare(
    () => ordinary.call(`${TOOL_PREFIX}execute_sql`, { query }),
    () => client.call(`${TOOL_PREFIX}query_data`, { query }),
  );
  await Promise.all([scoped.stop(), ordinary.stop()]);
  await server.stop();
  return [
    table(["Query", "Tenant's rows", "Plain filter", "View as above", "Ratio"], rows),
    `A trivial query: ${plain} in the ordinary deployment, ${fenced} in the scoped one (${ratio}).`,
  ].join("\n\n");
}

/** @param {(() => Promise<import("./lib/client.mjs").ToolResult>)[]} calls The baseline, then the other. */
async function compare(...calls) {
  const timed = calls.map((call) => async () => {
    const { isError, text, ms } = await call();
    if (isError || text.includes("No rows")) throw new Error(text);
    return ms;
  });
  const samples = await interleave(Object.fromEntries(timed.entries()), ROUNDS);
  const [baseline = 0, other = 0] = Object.values(samples).map(median);
  return [milliseconds(baseline), milliseconds(other), `${(other / baseline).toFixed(1)}×`];
}
