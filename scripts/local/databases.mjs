// The databases that `npm start` serves: those that its environment names, or else the demo.
import { startDemoDatabase } from "./demo.mjs";
import { entriesOf, listFromEnvironment } from "./settings.mjs";

const DEMO = "a demo database (PGlite) through a local Hyperdrive binding. It goes when you stop.";

/**
 * @typedef {Pick<import("./modes.mjs").Deployment, "vars" | "hyperdrive" | "notes">} Databases
 * @typedef {{name: string, description?: unknown, connection: string}} Entry
 */

/**
 * The Worker gets each value untouched: it has the one parser, and explains what is wrong.
 * @param {Record<string, string>} settings
 * @returns {Promise<Databases>}
 */
export async function prepareDatabases(settings) {
  const { DATABASE_URL } = process.env;
  const DATABASES = listFromEnvironment("DATABASES");
  if (DATABASES.trim()) return listed(DATABASES, settings);
  if (DATABASE_URL) {
    return { vars: { DATABASE_URL }, notes: ["Serving the database in DATABASE_URL."] };
  }
  return {
    vars: { ALLOW_PRIVILEGED_LOGIN: "true" },
    hyperdrive: await startDemoDatabase(settings),
    notes: [
      `Serving ${DEMO}`,
      "Its login is a superuser, so ALLOW_PRIVILEGED_LOGIN=true is set. Leave that off in production.",
      "Set DATABASE_URL to serve your own database, or DATABASES for several.",
    ],
  };
}

/**
 * @param {string} DATABASES
 * @param {Record<string, string>} settings
 * @returns {Promise<Databases>}
 */
async function listed(DATABASES, settings) {
  /** @type {Record<string, string>} */
  const vars = { DATABASES };
  const notes = ["Serving the databases in DATABASES:"];
  let hyperdrive;
  for (const { name, description, connection } of databasesIn(DATABASES)) {
    const url = Object.hasOwn(process.env, connection) && process.env[connection];
    // A connection that is not set goes unnamed, since it may be a URL put there by mistake.
    let source = "its connection is not set.";
    if (url) {
      vars[connection] = url;
      source = `the database in ${connection}.`;
    } else if (connection === "HYPERDRIVE") {
      // ALLOW_PRIVILEGED_LOGIN would lift the check from the other databases too.
      hyperdrive ??= await startDemoDatabase(settings, "demo");
      source = DEMO;
    }
    notes.push(`  ${name}: ${source}`, ...(description ? [`    ${description}`] : []));
  }
  return { vars, hyperdrive, notes };
}

/**
 * Leaves out what the Worker will refuse.
 * @param {string} text
 * @returns {Entry[]}
 */
function databasesIn(text) {
  return entriesOf(text)
    .filter((entry) => typeof entry?.name === "string" && typeof entry.connection === "string")
    .map((entry) => ({ ...entry, connection: entry.connection.trim() }));
}
