// `npm start -- --scoped`: two tenants in PGlite.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { Failure } from "../lib/failure.mjs";
import { TOOL_PREFIX } from "../lib/identity.mjs";
import { ROOT } from "../lib/paths.mjs";
import { tenantToken } from "../lib/tenant-token.mjs";
import { startDatabase } from "./demo.mjs";

const DEMO = { login: "mcp_scoped", schema: "agent_api", reader: "agent_query_reader" };

/**
 * @param {Record<string, string>} settings
 * @returns {Promise<import("./modes.mjs").Deployment>}
 */
export async function scopedDemo(settings) {
  for (const name of ["DATABASE_URL", "DATABASES"]) {
    if (!process.env[name]) continue;
    throw new Failure(`--scoped serves only its demo, so unset ${name}. See docs/tenants.md.`);
  }
  const key = randomBytes(32).toString("hex");
  const secret = process.env.SCOPE_TOKEN_SECRET?.trim() || randomBytes(32).toString("hex");
  const scripts = {
    "the login": `CREATE ROLE ${DEMO.login} LOGIN`,
    "sql/scope.sql": scopeScript({ ...DEMO, key }),
    "sql/scope_demo.sql": readFileSync(join(ROOT, "sql/scope_demo.sql"), "utf8"),
  };
  const url = await startDatabase(scripts, Number(settings.STATEMENT_TIMEOUT_MS) || 20_000);
  /** @param {string} tenant */
  const token = (tenant) => tenantToken(secret, { subject: "demo", tenant, hours: 24 });
  return {
    vars: {
      ...settings,
      SCOPE_SCHEMA: DEMO.schema,
      SCOPE_ROLE: DEMO.reader,
      SCOPE_TOKEN_SECRET: secret,
      SCOPE_SIGNING_KEY: key,
    },
    hyperdrive: Object.assign(new URL(url), { username: DEMO.login }).href,
    tokens: { "Token of tenant 1": token("1"), "Token of tenant 2": token("2") },
    exampleCall: {
      name: `${TOOL_PREFIX}query_data`,
      arguments: { query: "SELECT id, subject, status FROM tickets" },
    },
    notes: [
      "Serving a help desk with two tenants (PGlite) through a local Hyperdrive binding.",
      "Each token sees its own tenant's rows, and lasts a day. The data goes when you stop.",
    ],
  };
}

/**
 * sql/scope.sql as psql would send it, for where there is no psql.
 * @param {{login: string, key: string, schema: string, reader: string}} variables
 */
export function scopeScript(variables) {
  /** @type {Record<string, string>} */
  const values = variables;
  return readFileSync(join(ROOT, "sql/scope.sql"), "utf8")
    .replace(/^\\.*/gm, "")
    .replace(/ :(['"])(\w+)\1/g, (_, quote, name) => {
      const quoted = quote === "'" ? pg.escapeLiteral : pg.escapeIdentifier;
      return ` ${quoted(values[name] ?? "")}`;
    });
}
