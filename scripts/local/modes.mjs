// What `npm start` can serve. A mode prepares a database and says how to configure the Worker.
import { randomBytes } from "node:crypto";
import { TOOL_PREFIX } from "../lib/identity.mjs";
import { startDemoDatabase } from "./demo.mjs";
import { scopedDemo } from "./scoped.mjs";

/**
 * @typedef {object} Deployment
 * @property {Record<string, string>} vars
 * @property {string} [hyperdrive]
 * @property {Record<string, string>} tokens By label. The examples use the first.
 * @property {{name: string, arguments: object}} exampleCall
 * @property {string[]} notes
 */

// Settings that the Worker takes from the caller's environment.
const PASSED_THROUGH = [
  "ALLOW_PRIVILEGED_LOGIN",
  "ALLOW_WRITES",
  "ALLOWED_ORIGINS",
  "MAX_OUTPUT_CHARS",
  "NTL_SCHEMA",
  "PG_PIPELINE",
  "STATEMENT_TIMEOUT_MS",
  "STRUCTURED_CONTENT",
  "TIME_ZONE",
  "TOOL_GROUPS",
];

/** @type {Record<string, () => Promise<Deployment>>} Each key is a flag of `npm start`. */
export const FLAGGED_MODES = {
  admin: () => singleTenant({ ALLOW_WRITES: "true" }),
  scoped: () => scopedDemo(settingsFromEnvironment()),
};

export const defaultMode = () => singleTenant({});

/**
 * @param {Record<string, string>} overrides
 * @returns {Promise<Deployment>}
 */
async function singleTenant(overrides) {
  const secret = process.env.MCP_AUTH_TOKEN?.trim() || randomBytes(24).toString("hex");
  const settings = { ...settingsFromEnvironment(), ...overrides };
  const { vars, hyperdrive, notes } = await database(settings);
  const writes =
    settings.ALLOW_WRITES === "true"
      ? "Writes are ON."
      : "Writes are off. `npm start -- --admin` turns them on.";
  return {
    vars: { ...vars, ...settings, MCP_AUTH_TOKEN: secret },
    hyperdrive,
    tokens: {
      Token:
        secret
          .split(",")
          .find((token) => token.trim())
          ?.trim() ?? "",
    },
    exampleCall: {
      name: `${TOOL_PREFIX}execute_sql`,
      arguments: { query: "SELECT current_database(), current_user, now()" },
    },
    notes: [...notes, writes],
  };
}

/**
 * @param {Record<string, string>} settings
 * @returns {Promise<Pick<Deployment, "vars" | "hyperdrive" | "notes">>}
 */
async function database(settings) {
  // The Worker gets the URL untouched: it has the one parser, and explains what is wrong with it.
  const { DATABASE_URL } = process.env;
  if (DATABASE_URL) {
    return { vars: { DATABASE_URL }, notes: ["Serving the database in DATABASE_URL."] };
  }
  const hyperdrive = await startDemoDatabase({
    schema: settings.NTL_SCHEMA ?? "ntl",
    statementTimeoutMs: Number(settings.STATEMENT_TIMEOUT_MS) || 15_000,
  });
  return {
    vars: { ALLOW_PRIVILEGED_LOGIN: "true" },
    hyperdrive,
    notes: [
      "Serving a demo database (PGlite) through a local Hyperdrive binding. It goes when you stop.",
      "Its login is a superuser, so ALLOW_PRIVILEGED_LOGIN=true is set. Leave that off in production.",
      "Set DATABASE_URL to serve your own database.",
    ],
  };
}

function settingsFromEnvironment() {
  /** @type {Record<string, string>} */
  const settings = {};
  for (const name of PASSED_THROUGH) {
    const value = process.env[name];
    if (value) settings[name] = value;
  }
  return settings;
}
