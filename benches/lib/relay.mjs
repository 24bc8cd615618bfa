// A TCP relay in front of Postgres or a pooler, which can delay, count and break what passes.
// It follows plain connections only, so the URL needs sslmode=disable.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { clientMessages as messages } from "../../scripts/databases/pglite/wire.mjs";
import { LOOPBACK, listen } from "../../scripts/lib/ports.mjs";

// Long enough for the receiver to read one piece before the next is written.
const SPLIT_PAUSE_MS = 3;

/**
 * @typedef {import("node:net").Socket} Socket
 * @typedef {"client" | "server"} Side
 *
 * @typedef {object} Message
 * @property {Side} from
 * @property {number} index Among the messages from that side, from 0.
 * @property {string} type The protocol's letter, or "" for the startup message.
 * @property {Buffer} bytes
 *
 * @typedef {"cut" | "stall" | "split" | undefined | false} Action
 * @typedef {(message: Message) => Action | Promise<Action>} Fault
 *   Sees each message before it is passed on, and may edit its bytes in place. `cut` closes both
 *   sides instead. `stall` swallows it and all that follows from that side. `split` sends it in
 *   three pieces. A promise holds it back until that settles.
 *
 * @typedef {object} Link One connection.
 * @property {number} roundTrips How often the server spoke after the client had.
 * @property {Message[]} messages Filled only if the link has a fault.
 * @property {Promise<unknown>} closed
 */

/**
 * @param {string} databaseUrl
 * @param {{roundTripMs?: number}} options The delay applies to links that have no fault.
 */
export async function startRelay(databaseUrl, { roundTripMs = 0 } = {}) {
  const target = new URL(databaseUrl);
  /** @type {{fault: Fault, take: (link: Link) => void}[]} */
  const planned = [];
  /** @type {Set<Socket>} */
  const sockets = new Set();
  let roundTrips = 0;

  const listener = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const server = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    const closed = Promise.all([client, server].map(track));
    /** @type {Link} */
    const link = { roundTrips: 0, messages: [], closed };
    /** @type {Side} */
    let lastSpeaker = "server";
    /** @param {Side} side */
    const heard = (side) => {
      if (side === "server" && lastSpeaker === "client") {
        link.roundTrips++;
        roundTrips++;
      }
      lastSpeaker = side;
    };

    const plan = planned.shift();
    plan?.take(link);
    for (const [side, from, to] of /** @type {const} */ ([
      ["client", client, server],
      ["server", server, client],
    ])) {
      if (!plan) {
        passChunks(from, to, roundTripMs / 2, () => heard(side));
        continue;
      }
      passMessages(side, from, to, (message) => {
        heard(side);
        link.messages.push(message);
        return plan.fault(message);
      });
    }
  });

  /** @param {Socket} socket */
  async function track(socket) {
    sockets.add(socket);
    // An error is followed by the close event.
    await new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));
    sockets.delete(socket);
  }

  const port = String(await listen(listener));
  return {
    url: Object.assign(new URL(databaseUrl), { hostname: LOOPBACK, port }).href,
    /** Counts the round trips of all links so far, logins included. */
    roundTrips: () => roundTrips,
    /**
     * Gives the next connection a fault, and resolves when that connection arrives.
     * @param {Fault} fault
     * @returns {Promise<Link>}
     */
    next: (fault) => new Promise((take) => planned.push({ fault, take })),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(listener.close(), "close");
    },
  };
}

/**
 * @param {Socket} from
 * @param {Socket} to
 * @param {number} delayMs
 * @param {() => void} onChunk
 */
function passChunks(from, to, delayMs, onChunk) {
  /** @param {() => void} action Timers of one length fire in the order they were set. */
  const later = (action) => (delayMs > 0 ? setTimeout(action, delayMs) : action());
  from.on("data", (chunk) => {
    onChunk();
    later(() => to.writable && !to.write(chunk) && from.pause());
  });
  to.on("drain", () => from.resume());
  for (const event of ["end", "close"]) from.on(event, () => later(() => to.destroySoon()));
}

/**
 * @param {Side} side
 * @param {Socket} from
 * @param {Socket} to
 * @param {Fault} fault
 */
async function passMessages(side, from, to, fault) {
  let index = 0;
  let stalled = false;
  try {
    for await (const { type, bytes } of messages(from)) {
      const action = stalled ? "stall" : await fault({ from: side, index: index++, type, bytes });
      if (action === "cut") break;
      if (action === "stall") stalled = true;
      else if (action === "split") await writeInPieces(to, bytes);
      else to.write(bytes);
    }
  } catch {
    // A reset ends the link as a close does.
  }
  from.destroy();
  to.destroySoon();
}

/**
 * Breaks before the message, inside its header and before its last byte.
 * @param {Socket} to
 * @param {Buffer} bytes
 */
async function writeInPieces(to, bytes) {
  for (const piece of [bytes.subarray(0, 3), bytes.subarray(3, -1), bytes.subarray(-1)]) {
    await sleep(SPLIT_PAUSE_MS);
    to.write(piece);
  }
}
