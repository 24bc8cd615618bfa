// The time of a call through the command beside DBHub's: both over stdio, with TLS, SCRAM and no pooler.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { certificate, certifiedBy } from "../scripts/databases/certificates.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { stealMeter } from "./lib/cpu-clock.mjs";
import { DBHUB_VERSION, startDbHubOverStdio } from "./lib/dbhub.mjs";
import { interleave, median, milliseconds, settled, table } from "./lib/figures.mjs";
import { CREATE_ORDERS, ordersQuery, ROOMY, timeDbHub, timeOurs } from "./lib/orders.mjs";
import { startRelay } from "./lib/relay.mjs";
import { startDatabase, withServers } from "./lib/stack.mjs";
import { startCommand } from "./lib/stdio.mjs";

/**
 * @typedef {import("./lib/orders.mjs").Client} Client
 * @typedef {(client: Client, round: number) => Promise<number>} Timer
 */

/** @type {{name: string, ours: Timer, peer: Timer, rounds: number}[]} */
const WORK = [
  { name: "One row", ...query(1), rounds: 600 },
  { name: "1,000 rows", ...query(1000), rounds: 200 },
  {
    name: "Describe a table",
    ours: (client) => described(client.call(`${TOOL_PREFIX}describe_table`, { table: "film" })),
    peer: (client) =>
      described(
        client.call("search_objects", {
          object_type: "table",
          pattern: "film",
          schema: "public",
          detail_level: "full",
        }),
      ),
    rounds: 200,
  },
];

const FAR_MS = 20;
const FAR_COUNTS = { warmUp: 20, rounds: 40 };

export default function command() {
  return withServers(async (keep) => {
    const film = readFileSync(new URL("lib/film.sql", import.meta.url), "utf8");
    certificate("authority");
    const { settings, files } = certifiedBy("authority", "localhost");
    const database = await keep(startDatabase(`${CREATE_ORDERS}; ${film}`, settings, files));
    const rows = [];
    for (const roundTripMs of [FAR_MS, 0]) {
      const relay = roundTripMs ? await keep(startRelay(database.url, { roundTripMs })) : database;
      const url = Object.assign(new URL(relay.url), {
        username: "bench_scram",
        search: "sslmode=require",
      }).href;
      const [server, dbhub] = [
        await keep(startCommand([url], ROOMY)),
        await keep(startDbHubOverStdio(url)),
      ];
      for (const work of WORK) {
        const label = `${work.name}, ${roundTripMs ? `${roundTripMs} ms away` : "on loopback"}`;
        const contenders = {
          ours: settled((round) => work.ours(server, round), roundTripMs),
          peer: settled((round) => work.peer(dbhub, round)),
        };
        // Both sides need many calls before their compilers have finished.
        const counts = roundTripMs ? FAR_COUNTS : { warmUp: work.rounds, rounds: work.rounds };
        const stolen = stealMeter();
        const samples = await step(label, () => interleave(contenders, counts));
        const [ours, peer] = [median(samples.ours), median(samples.peer)];
        const ratio = `**${(ours / peer).toFixed(2)}**`;
        rows.push([
          label,
          milliseconds(ours),
          milliseconds(peer),
          `${Math.round(stolen() * 100)}%`,
          ratio,
        ]);
      }
    }
    return table(["Work", "The command", `DBHub ${DBHUB_VERSION}`, "Stolen", "Ratio"], rows);
  });
}

/**
 * @param {number} size
 * @returns {{ours: Timer, peer: Timer}}
 */
function query(size) {
  return {
    ours: (client, round) => timeOurs(client, ordersQuery(round, size)),
    peer: (client, round) => timeDbHub(client, ordersQuery(round, size)),
  };
}

/** @param {Promise<import("./lib/client.mjs").ToolResult>} call */
async function described(call) {
  const { ms, text } = await call;
  assert.match(text, /loan_days.*film_title_idx/s);
  return ms;
}
