// PGlite ignores statement_timeout and cannot be interrupted. So it runs in a thread that can
// be ended, with its data on disk, and recovers as Postgres does after a crash.
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { onExit } from "../../lib/exit.mjs";
import { ifKilled } from "../../lib/if-killed.mjs";
import { temporaryDirectory } from "../../lib/paths.mjs";
import { startup } from "./wire.mjs";

// V8 can abort the process as it frees code that PGlite no longer uses (nodejs/node#64500).
setFlagsFromString("--no-wasm-code-gc");

export class Engine {
  #directory = temporaryDirectory("pglite");
  /** @type {Worker | undefined} */
  #thread;
  /** What the backend says to a new client. */
  greeting = Buffer.alloc(0);

  #extensions;

  /** @param {string[]} extensions The names of those among PGlite's that can then be created. */
  constructor(extensions) {
    this.#extensions = extensions;
    ifKilled("rm", "-rf", this.#directory);
    onExit(() => this.stop());
  }

  /** Starts the backend if it is not running. */
  async start() {
    if (this.#thread) return;
    const thread = new Worker(new URL("thread.mjs", import.meta.url), {
      workerData: { directory: this.#directory, extensions: this.#extensions },
      // Enough for Postgres's own depth check to stop deep recursion first.
      resourceLimits: { stackSizeMb: 128 },
    });
    thread.on("error", (error) => console.error("PGlite stopped:", error));
    thread.on("exit", () => {
      this.#thread = undefined;
    });
    this.#thread = thread;
    /** @type {Buffer[]} */
    const chunks = [];
    await this.send(startup(), (chunk) => chunks.push(chunk));
    this.greeting = Buffer.concat(chunks);
  }

  /**
   * Resolves when the backend has dealt with `bytes`, and rejects if it stops first.
   * @param {Buffer} bytes
   * @param {(chunk: Buffer) => void} onOutput
   * @returns {Promise<void>}
   */
  send(bytes, onOutput = () => {}) {
    const thread = this.#thread;
    return new Promise((resolve, reject) => {
      const onStop = () => reject(new Error("PGlite stopped"));
      if (!thread) return onStop();
      /** @param {Uint8Array | null} chunk */
      const onMessage = (chunk) => {
        if (chunk) return onOutput(Buffer.from(chunk.buffer));
        thread.off("message", onMessage).off("exit", onStop);
        resolve();
      };
      thread.on("message", onMessage).on("exit", onStop);
      thread.postMessage(new Uint8Array(bytes));
    });
  }

  async stop() {
    await this.#thread?.terminate();
  }
}
