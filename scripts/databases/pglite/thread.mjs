// Runs PGlite. Each message in is protocol bytes; out go the reply's chunks, then null.
import { parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";
import { citext } from "@electric-sql/pglite/contrib/citext";
import { hstore } from "@electric-sql/pglite/contrib/hstore";
import { pg_stat_statements } from "@electric-sql/pglite/contrib/pg_stat_statements";
import { pg_trgm } from "@electric-sql/pglite/contrib/pg_trgm";
import { pgcrypto } from "@electric-sql/pglite/contrib/pgcrypto";

// The exit status by which PGlite unwinds from an ordinary SQL error.
const SQL_ERROR_STATUS = 100;

const database = await PGlite.create({
  dataDir: workerData,
  extensions: { citext, hstore, pg_stat_statements, pg_trgm, pgcrypto },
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
