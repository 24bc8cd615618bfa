// PGlite has one session. Clients take turns with it, a transaction at a time, as behind a pooler.
import pg from "pg";
import { marked } from "../../lib/own-sql.mjs";
import { query, SYNC } from "./wire.mjs";

const ROLLBACK = query(marked("ROLLBACK"));
// The first ROLLBACK keeps the Sync from committing a half-sent pipeline; after an error it is
// skipped, and the second one does the work.
const ABANDON = Buffer.concat([ROLLBACK, SYNC, ROLLBACK]);
const FORGET_CLIENT = query(
  marked(
    "SET SESSION AUTHORIZATION postgres",
    "RESET ROLE",
    "RESET ALL",
    "CLOSE ALL",
    "DISCARD TEMP",
    "SELECT pg_catalog.pg_advisory_unlock_all()",
  ),
);

/** @typedef {{user: string}} Client */

export class SharedSession {
  #engine;
  #queue = Promise.resolve();
  /** @type {Client | undefined} */
  #lastClient;

  /** @param {import("./engine.mjs").Engine} engine */
  constructor(engine) {
    this.#engine = engine;
  }

  /**
   * Waits for the client's turn, which lasts until it calls `release` or `abandon`.
   * @param {Client} client
   */
  async acquire(client) {
    const earlier = this.#queue;
    let release = () => {};
    this.#queue = new Promise((resolve) => {
      release = resolve;
    });
    await earlier;
    const abandon = async () => {
      this.#lastClient = undefined;
      // If the engine has stopped, so has the transaction.
      await this.#engine.send(ABANDON).catch(() => {});
      release();
    };
    try {
      await this.#engine.start();
      if (this.#lastClient !== client) await this.#switchTo(client);
    } catch (error) {
      await abandon();
      throw error;
    }
    return { release, abandon };
  }

  /** @param {Client} client */
  async #switchTo(client) {
    await this.#engine.send(FORGET_CLIENT);
    let reply = "";
    const become = query(marked(`SET SESSION AUTHORIZATION ${pg.escapeIdentifier(client.user)}`));
    await this.#engine.send(become, (chunk) => {
      reply += chunk.toString("latin1");
    });
    if (reply.startsWith("E")) throw new UnknownRole(`role "${client.user}" does not exist`);
    this.#lastClient = client;
  }
}

export class UnknownRole extends Error {}
