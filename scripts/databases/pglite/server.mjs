// Serves PGlite on a loopback port. It has one database, `postgres`.
import { once } from "node:events";
import { createServer } from "node:net";
import { listen } from "../../lib/ports.mjs";
import { superuserUrl } from "../daemon.mjs";
import { Engine } from "./engine.mjs";
import { SharedSession, UnknownRole } from "./session.mjs";
import { clientMessages, endsIdle, fatalError, frame, startupParameters } from "./wire.mjs";

const PROTOCOL_MAJOR = 3;
const USUAL_EXTENSIONS = ["citext", "hstore", "pg_stat_statements", "pg_trgm", "pgcrypto"];
const ASK_FOR_PASSWORD = frame("R", "\0\0\0\x03");

/** @typedef {import("node:net").Socket} Socket */

class Timeout extends Error {}

/**
 * @param {{statementTimeoutMs: number}} limits Read anew for each statement.
 * @param {string} [password] Of every role. Without it, none is asked for.
 * @param {string[]} [extensions]
 */
export async function startPGlite(limits, password, extensions = USUAL_EXTENSIONS) {
  const engine = new Engine(extensions);
  await engine.start();
  const session = new SharedSession(engine);

  /**
   * Relays one message, and returns the end of the reply.
   * @param {Buffer} bytes
   * @param {Socket} socket
   */
  async function relay(bytes, socket) {
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      engine.stop();
    }, limits.statementTimeoutMs);
    let tail = Buffer.alloc(0);
    try {
      await engine.send(bytes, (chunk) => {
        tail = Buffer.concat([tail.subarray(-6), chunk.subarray(-6)]);
        if (socket.writable) socket.write(chunk);
      });
    } catch (error) {
      if (!timedOut) throw error;
    } finally {
      clearTimeout(timer);
    }
    if (timedOut) {
      await engine.stop();
      throw new Timeout();
    }
    return tail;
  }

  /** @param {Socket} socket */
  async function serve(socket) {
    const client = { user: "" };
    let isLetIn = !password;
    /** @type {Awaited<ReturnType<SharedSession["acquire"]>> | undefined} */
    let turn;
    try {
      const input = socket.iterator({ destroyOnReturn: false });
      for await (const { type, bytes } of clientMessages(input)) {
        if (type === "X") break;
        if (type && !isLetIn) {
          isLetIn = bytes.equals(frame("p", `${password}\0`));
          socket.write(isLetIn ? engine.greeting : fatalError("28P01", "wrong password"));
          if (!isLetIn) break;
        } else if (type) {
          turn ??= await session.acquire(client);
          const tail = await relay(bytes, socket);
          if ((type === "S" || type === "Q") && endsIdle(tail)) {
            turn.release();
            turn = undefined;
          }
        } else if (bytes.readUInt16BE(4) === PROTOCOL_MAJOR) {
          const { user = "", database = user } = startupParameters(bytes);
          if (database !== "postgres") {
            socket.write(fatalError("3D000", `database "${database}" does not exist`));
            break;
          }
          client.user = user;
          socket.write(isLetIn ? engine.greeting : ASK_FOR_PASSWORD);
        } else {
          // Declines TLS and GSS encryption.
          socket.write("N");
        }
      }
    } catch (error) {
      socket.write(explain(error));
    }
    socket.end();
    socket.resume();
    await turn?.abandon();
  }

  const server = createServer({ noDelay: true }, (socket) => {
    // A client may vanish at any point, and `serve` then cleans up after it.
    socket.on("error", () => {});
    serve(socket);
  });
  return {
    url: superuserUrl(await listen(server), password ?? "postgres"),
    stop: async () => {
      await once(server.close(), "close");
      await engine.stop();
    },
  };
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof UnknownRole) return fatalError("28000", error.message);
  if (error instanceof Timeout) {
    return fatalError("57014", "canceling statement due to statement timeout");
  }
  return fatalError("57P02", "PGlite could not run this statement, and restarts for the next one");
}
