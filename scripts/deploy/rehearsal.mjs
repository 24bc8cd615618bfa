// Has the built Worker read a deployment's settings, on this machine. The Worker refuses what is
// invalid, and a name that it never asks for is one that it does not know.
import { startWorkerd } from "../cli/workerd.mjs";
import { Failure } from "../lib/failure.mjs";
import { CLOCK, OBJECT_CLASS } from "../local/entry.mjs";
import { isMadeHere, newSecret } from "./secrets.mjs";

/** This entry module makes one call with the settings that it is sent, and with bindings that lead nowhere. */
const ENTRY = `
  import Server from "./index.js";
  export class ${OBJECT_CLASS} {}

  const kinds = {
    database: class {
      user = "login"; password = "password"; database = "database";
      connect() { throw new Error("This is a rehearsal."); }
    },
    store: class { async get() { return null; } async put() {} },
    limiter: class { async limit() { return { success: true }; } },
    other: class {},
  };

  export default {
    async fetch(request) {
      const { values, bindings } = await request.json();
      for (const [name, kind] of bindings) values[name] = new kinds[kind]();
      const [read, log, work] = [new Set(), [], []];
      const env = new Proxy(values, { get: (all, name) => (read.add(name), all[name]) });
      console.log = (line) => log.push(line);
      const server = new Server({ waitUntil: (promise) => work.push(promise) }, env);
      const { status } = await server.fetch(new Request("http://localhost/mcp", {
        method: "POST",
        headers: { Authorization: "Bearer " + values.MCP_AUTH_TOKEN, "Content-Type": "application/json" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "none" } }),
      }));
      await Promise.all(work);
      return Response.json({ status, log, read: [...read] });
    },
  };`;

/**
 * @param {import("./workers.mjs").Worker} worker
 * @param {string[]} secrets The names of those that it will have. Cloudflare never gives a value back.
 */
export async function assertReadable({ name, vars, table }, secrets) {
  /** @type {(list: any[] | undefined, kind: string) => [string, string][]} */
  const bound = (list = [], kind) => list.map((one) => [one.binding ?? one.name, kind]);
  const settings = JSON.stringify(vars);
  const holdsUrl = (/** @type {string} */ secret) =>
    secret === "DATABASE_URL" || RegExp(`"${secret}\\\\?"`).test(settings);
  const bindings = [
    ...bound(table.hyperdrive, "database"),
    ...bound(table.kv_namespaces, "store"),
    ...bound(table.ratelimits, "limiter"),
    ...bound(table.durable_objects?.bindings, "other"),
  ];
  const made = secrets.filter(isMadeHere).map((secret) => [secret, newSecret()]);
  const urls = secrets.filter((secret) => !isMadeHere(secret) && holdsUrl(secret));
  const values = {
    ...vars,
    ...Object.fromEntries(made),
    // No connection is opened unless a call needs one, and nothing listens on port 1.
    ...Object.fromEntries(urls.map((secret) => [secret, "postgres://login@127.0.0.1:1/database"])),
  };

  const { status, log, read } = await rehearse({ values, bindings });
  if (status === 500) {
    const { message } = JSON.parse(log.find((line) => line.includes('"misconfigured"')) ?? "{}");
    throw new Failure(`${name} would refuse its settings: ${message}. Nothing was deployed.`);
  }
  // The Worker asks for its clock only when it has work for it.
  const known = [...read, CLOCK.binding];
  const given = [...Object.keys(vars), ...bindings.map(([binding]) => binding), ...secrets];
  const unread = given.filter((one) => !known.includes(one));
  if (unread.length > 0) {
    throw new Failure(
      `${name} would ignore ${unread.join(", ")}. Correct the spelling, add the setting or rule ` +
        "that makes use of it, or take it out. Nothing was deployed.",
    );
  }
}

/**
 * @param {object} deployment
 * @returns {Promise<{status: number, log: string[], read: string[]}>}
 */
async function rehearse(deployment) {
  const { url, stop } = await startWorkerd({}, undefined, console.error, ENTRY);
  try {
    const response = await fetch(url, { method: "POST", body: JSON.stringify(deployment) });
    return /** @type {any} */ (await response.json());
  } finally {
    stop();
  }
}
