// Where the time of a pipelined call goes: layer by layer, and then function by function.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../scripts/lib/paths.mjs";
import { startDbHub } from "./lib/dbhub.mjs";
import { count, interleave, median, milliseconds, settled, table } from "./lib/figures.mjs";
import {
  CREATE_ORDERS,
  EMPTY_WORKER,
  ordersQuery,
  ROOMY,
  timeDbHub,
  timeOurs,
} from "./lib/orders.mjs";
import { startRelay } from "./lib/relay.mjs";
import { startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startBareWorker, startProbedWorker } from "./lib/workerd.mjs";

const vars = { ...ROOMY, PG_PIPELINE: "true" };
const PROFILES = join(ROOT, "target", "profiles");
const LOADS = [
  { rows: 1, rounds: 600 },
  { rows: 1000, rounds: 150 },
];

// Does as much of a call as the method names, with our bytes but none of our code.
const REPLAYER = `
const bytes = (base64) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
const ascii = (text) => new TextEncoder().encode(text);
const md5 = async (data) => new Uint8Array(await crypto.subtle.digest("MD5", data)).toHex();
const flights = {};
export default {
  async fetch(request, env, context) {
    const { id, method } = await request.json();
    const socket = env.HYPERDRIVE.connect();
    const [reader, writer] = [socket.readable.getReader({ mode: "byob" }), socket.writable.getWriter()];
    let buffer = new ArrayBuffer(65536);
    const exchange = async (message, isLast) => {
      await writer.write(message);
      for (;;) {
        const { value } = await reader.read(new Uint8Array(buffer));
        buffer = value.buffer;
        if (isLast(value)) return value.slice(-4);
      }
    };
    const isReady = (chunk) => chunk.at(-6) === 90 && chunk.at(-2) === 5;
    const flight = (name) => (flights[name] ??= bytes(env[name]));
    await socket.opened;
    if (method !== "connect") {
      const salt = await exchange(flight("startup"), () => true);
      const secret = await md5(ascii(env.HYPERDRIVE.password + env.HYPERDRIVE.user));
      const proof = await md5(Uint8Array.of(...ascii(secret), ...salt));
      await exchange(ascii("p\\0\\0\\0(md5" + proof + "\\0"), isReady);
      if (method !== "login") await exchange(flight(method), isReady);
    }
    context.waitUntil(scheduler.wait(2).then(async () => {
      if (method === "envelope") await exchange(ascii("Q\\0\\0\\0\\rROLLBACK\\0"), isReady);
      await socket.close();
    }));
    return Response.json({ id, result: {} });
  },
};`;

export default function profile() {
  return withServers(async (keep) => {
    const { url } = await keep(startPooler(await keep(startDatabase(CREATE_ORDERS))));
    const sections = [];
    for (const load of LOADS) {
      sections.push(`### Rows: ${count(load.rows)}`, await layers(url, load));
      sections.push(await functions(url, load));
    }
    return sections.join("\n\n");
  });
}

/**
 * @param {string} hyperdrive
 * @param {{rows: number, rounds: number}} load
 */
function layers(hyperdrive, { rows, rounds }) {
  return withServers(async (keep) => {
    const query = ordersQuery(0, rows);
    const flights = await recordFlights(hyperdrive, query);
    const empty = await keep(startBareWorker({ script: EMPTY_WORKER }));
    const replayer = await keep(startBareWorker({ hyperdrive, script: REPLAYER, vars: flights }));
    const ours = await keep(startBareWorker({ hyperdrive, vars }));
    const dbhub = await keep(startDbHub(hyperdrive));
    const samples = await interleave(
      {
        "An empty Worker": settled(() => empty.rpc("ping")),
        "JavaScript that opens a socket": settled(() => replayer.rpc("connect")),
        "and logs in": settled(() => replayer.rpc("login")),
        "and runs the bare query": settled(() => replayer.rpc("bare")),
        "or our whole envelope": settled(() => replayer.rpc("envelope")),
        "This server": settled(() => timeOurs(ours, query)),
        "This server's ping": settled(() => ours.rpc("ping")),
        DBHub: settled(() => timeDbHub(dbhub, query)),
      },
      { warmUp: rounds, rounds },
    );
    return table(
      ["Layer", "Median", "Over DBHub's"],
      Object.entries(samples).map(([name, ms]) => [
        name,
        milliseconds(median(ms)),
        (median(ms) / median(samples.DBHub)).toFixed(2),
      ]),
    );
  });
}

/**
 * What the Worker sends for a query, in base64.
 * @param {string} url
 * @param {ReturnType<typeof ordersQuery>} query
 */
function recordFlights(url, query) {
  return withServers(async (keep) => {
    const relay = await keep(startRelay(url));
    const worker = await keep(startBareWorker({ hyperdrive: relay.url, vars }));
    const [link] = await Promise.all([relay.next(() => undefined), timeOurs(worker, query)]);
    const sent = link.messages.filter(({ from }) => from === "client");
    const parse = sent.findIndex(({ bytes }) => bytes.includes(query.sql));
    assert.ok(parse > 0);
    /** @param {typeof sent} messages */
    const encode = (messages) =>
      Buffer.concat(messages.map(({ bytes }) => bytes)).toString("base64");
    const sync = sent.findIndex(({ type }, index) => index > parse && type === "S");
    return {
      startup: encode(sent.slice(0, 1)),
      bare: encode(sent.slice(parse, sync + 1)),
      envelope: encode(sent.slice(2, sync + 1)),
    };
  });
}

/**
 * @param {string} hyperdrive
 * @param {{rows: number, rounds: number}} load
 */
function functions(hyperdrive, { rows, rounds }) {
  return withServers(async (keep) => {
    const worker = await keep(startProbedWorker({ hyperdrive, vars }));
    const drive = async () => {
      for (let round = 0; round < rounds; round++) await timeOurs(worker, ordersQuery(round, rows));
    };
    await drive();
    await worker.inspector.send("Profiler.enable");
    await worker.inspector.send("Profiler.setSamplingInterval", { interval: 100 });
    await worker.inspector.send("Profiler.start");
    await drive();
    const { profile } = await worker.inspector.send("Profiler.stop");
    const file = join(PROFILES, `rows-${rows}.cpuprofile`);
    mkdirSync(PROFILES, { recursive: true });
    writeFileSync(file, JSON.stringify(profile));
    return `${busiest(profile)}\n\nChrome's DevTools open the whole profile: ${file}`;
  });
}

/** @param {{nodes: {hitCount?: number, callFrame: {functionName: string}}[]}} profile */
function busiest({ nodes }) {
  /** @type {Map<string, number>} */
  const hits = new Map();
  for (const { callFrame, hitCount = 0 } of nodes) {
    const name = callFrame.functionName.replace(/\[[\da-f]+\]|::h[\da-f]{16}$/g, "").slice(0, 110);
    if (name !== "(idle)") hits.set(name, (hits.get(name) ?? 0) + hitCount);
  }
  const total = [...hits.values()].reduce((sum, each) => sum + each, 0);
  const top = [...hits].sort(([, a], [, b]) => b - a).slice(0, 25);
  return table(
    ["Own share", "Function"],
    top.map(([name, each]) => [`${((100 * each) / total).toFixed(1)}%`, `\`${name}\``]),
  );
}
