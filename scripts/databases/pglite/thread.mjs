// Runs PGlite. Each message in is protocol bytes; out go the reply's chunks, then null.
import { parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";

// The exit status by which PGlite unwinds from an ordinary SQL error.
const SQL_ERROR_STATUS = 100;

/** @type {{directory: string, extensions: string[]}} */
const { directory, extensions } = workerData;
const modules = extensions.map((name) => import(`@electric-sql/pglite/contrib/${name}`));
const database = await PGlite.create({
  dataDir: directory,
  extensions: Object.assign({}, ...(await Promise.all(modules))),
});

// PGlite swallows a crash of its backend and carries on corrupted. End the thread instead.
const backend = database.Module;
const serveOneMessage = backend._PostgresMainLoopOnce;
backend._PostgresMainLoopOnce = () => {
  try {
    serveOneMessage();
  } catch (error) {
    if (/** @type {{status?: number}} */ (error).status !== SQL_ERROR_STATUS) process.exit(1);
    throw error;
  }
};

parentPort?.on("message", async (/** @type {Uint8Array} */ bytes) => {
  await database
    .execProtocolRawStream(bytes, { onRawData: (chunk) => parentPort?.postMessage(chunk.slice()) })
    .catch(() => process.exit(1));
  parentPort?.postMessage(null);
});
