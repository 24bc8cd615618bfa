// Serves one PostgreSQL for cluster.rs, until its input ends.
//
// The argument is JSON with `major` and, for a replica, `replicaOf`. Each line of input is a segment
// of the commit log to skip to. Whenever the server is ready, a line of JSON says where it is.
import { chownSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { findOrInstallPostgres, startPostgres } from "../../../scripts/databases/postgres.mjs";
import { exitOnSignals } from "../../../scripts/lib/processes.mjs";

// The limits are low, so that a test can reach them. Autovacuum is on, but never gets its turn.
const SETTINGS = {
  shared_preload_libraries: "",
  shared_buffers: "16MB",
  max_connections: "23",
  max_prepared_transactions: "2",
  wal_level: "replica",
  min_wal_size: "2MB",
  max_wal_size: "4MB",
  wal_keep_size: "64MB",
  autovacuum_naptime: "1d",
  autovacuum_freeze_max_age: "2000000000",
};
const IDS_IN_A_SEGMENT = 2 ** 20;

exitOnSignals();
const { major, replicaOf } = JSON.parse(process.argv[2]);
const bin = await findOrInstallPostgres(major);
if (!bin) throw new Error(`The programs of PostgreSQL ${major} are not on this machine.`);
const initdbOptions = ["--wal-segsize=1"];
const server = await startPostgres(bin, { settings: SETTINGS, initdbOptions, replicaOf });
const sayReady = () => console.log(JSON.stringify({ url: server.url, bin }));

async function skipTo(segment) {
  await server.shutDown();
  await server.runTool("pg_resetwal", [`--next-transaction-id=${segment * IDS_IN_A_SEGMENT}`]);
  const file = join(server.data, "pg_xact", segment.toString(16).toUpperCase().padStart(4, "0"));
  writeFileSync(file, Buffer.alloc(8192));
  const { uid, gid } = statSync(server.data);
  chownSync(file, uid, gid);
  await server.start();
}

sayReady();
for await (const line of createInterface({ input: process.stdin })) {
  await skipTo(Number(line));
  sayReady();
}
await server.stop();
