// Serves a schema file as a database, and loads it again whenever it has changed.
import { randomUUID } from "node:crypto";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fatalError } from "../../databases/pglite/wire.mjs";
import { LOOPBACK, listen } from "../../lib/ports.mjs";
import { UNREACHED } from "../tunnel.mjs";
import { load } from "./load.mjs";
import { fingerprint } from "./scripts.mjs";

/** A call must be told something before it gives up on its connection. */
const PATIENCE_MS = 3_000;
/** The statements of one call come closer together than this, and look at the files only once. */
const QUIET_MS = 100;

/**
 * Gives the database's URL, once the file has loaded.
 * @param {string} path
 */
export async function serveSchemaFile(path) {
  const password = randomUUID();
  let [loaded, lookedAt] = [fingerprint(path), 0];
  let database = load(path, password);
  const { url } = await database;
  /** @type {Set<import("node:net").Socket>} */
  const clients = new Set();

  function keepFresh() {
    const isQuiet = performance.now() - lookedAt > QUIET_MS;
    lookedAt = performance.now();
    const now = isQuiet ? fingerprint(path) : loaded;
    if (now === loaded) return;
    for (const client of clients) client.destroy();
    const stale = database.then(({ stop }) => stop()).catch(() => {});
    [loaded, database] = [now, stale.then(() => load(path, password))];
    database.catch((error) => console.error(error.message));
  }

  const server = createServer({ noDelay: true }, async (client) => {
    client.on("error", () => {});
    keepFresh();
    const slow = `${path} has changed, and is being loaded again. Repeat the call in a few seconds.`;
    const outcome = await Promise.race([
      database.catch((error) => String(error.message)),
      sleep(PATIENCE_MS, slow),
    ]);
    if (typeof outcome === "string")
      return void client.resume().end(fatalError(UNREACHED, outcome));
    const inner = connect({
      host: LOOPBACK,
      port: Number(new URL(outcome.url).port),
      noDelay: true,
    });
    clients.add(client.on("close", () => clients.delete(client) && inner.destroy()));
    inner.on("error", () => client.destroy());
    client.on("data", keepFresh).pipe(inner).pipe(client);
  });
  return Object.assign(new URL(url), { port: await listen(server) }).href;
}
