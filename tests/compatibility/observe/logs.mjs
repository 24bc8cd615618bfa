// The fields of each kind of log line.
import assert from "node:assert/strict";
import { changeUrl } from "../../worker/harness/database.mjs";
import { eventually } from "../../worker/harness/server.mjs";
import { deploy } from "../deployments.mjs";
import { fieldsOf } from "./fields.mjs";
import { send } from "./routes.mjs";

/** Lines are written after the reply, so this waits for them. */
export function linesOf(server, event, count = 1) {
  return eventually(() => {
    const lines = server.logs.filter((line) => line.includes(`"event":"${event}"`));
    assert.ok(lines.length >= count, `${event} was not logged`);
    return lines.map((line) => JSON.parse(line));
  });
}

/** Of a call that works and one that fails. They must be the server's first. */
export async function observeCallLog(server, kind) {
  const tool = kind === "scoped" ? "query_data" : "execute_sql";
  await server.call(tool, { query: "SELECT id FROM orders" });
  await server.call(tool, { query: "SELECT id / 0 FROM orders" });
  const lines = await linesOf(server, "tool_call", 2);
  return { log: fieldsOf(lines), outcomes: lines.map(({ outcome }) => outcome).sort() };
}

export async function observeEvents(t, cluster) {
  const misconfigured = await deploy(t, cluster, "read-only", { vars: { PG_PIPELINE: "?" } });
  await send(misconfigured);

  const careless = await deploy(t, cluster, "read-only", {
    via: "direct",
    databaseUrl: changeUrl(cluster.urls.reader, { search: "sslmode=prefer" }),
    vars: { RATE_LIMITER: "no binding" },
  });
  await careless.rows("SELECT 1");

  const unfit = await deploy(t, cluster, "scoped", { databaseUrl: cluster.urls.owner });
  await unfit.call("query_data", { query: "TABLE orders" });

  return {
    misconfigured: fieldsOf(await linesOf(misconfigured, "misconfigured")),
    unencrypted_connection: fieldsOf(await linesOf(careless, "unencrypted_connection")),
    rate_limiter_failed: fieldsOf(await linesOf(careless, "rate_limiter_failed")),
    "tool_call with an unfit login": fieldsOf(await linesOf(unfit, "tool_call")),
  };
}
