// A throwaway PostgreSQL server. Every test and benchmark that needs one starts it here.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { CACHE, CACHE_NAME, findProgram } from "../lib/paths.mjs";
import { LOOPBACK, quietPort } from "../lib/ports.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { scramSecret } from "../lib/scram.mjs";
import { fromCondaForge } from "../toolchain/cache.mjs";
import { IS_ROOT, serverDirectory, startDaemon, superuserUrl, unprivilegedIn } from "./daemon.mjs";

// The tests create the first three roles, to try each authentication method.
const CLIENT_AUTHENTICATION = `
host all         auth_trust    ${LOOPBACK}/32 trust
host all         auth_password ${LOOPBACK}/32 password
host all         auth_md5      ${LOOPBACK}/32 md5
host all         all           ${LOOPBACK}/32 scram-sha-256
host replication all           ${LOOPBACK}/32 scram-sha-256
`;

// Every call logs in anew, and an unoptimised build is slow at the default of 4,096 rounds.
const SCRAM_ROUNDS = 16;

const SETTINGS = {
  listen_addresses: LOOPBACK,
  unix_socket_directories: "",
  fsync: "off",
  // A test decides when its tables are analysed. Turning autovacuum off would be an advisor's finding.
  autovacuum_naptime: "20d",
  // Unlike System V or POSIX segments, these files go when the directory does.
  dynamic_shared_memory_type: "mmap",
  max_connections: "300",
  max_prepared_transactions: "10",
  wal_level: "logical",
  shared_preload_libraries: "pg_stat_statements",
  // Entries of dropped test databases stay. Once it is full, a test's new ones are evicted first.
  "pg_stat_statements.max": "100000",
  timezone: "UTC",
};

/**
 * What is installed from conda-forge along with a major version.
 * @type {Record<number, string[]>}
 */
const EXTENSIONS = { 18: ["pgvector"] };

/**
 * The bin directory of a major version that is on this machine.
 * @param {number} major
 */
export function findPostgres(major) {
  return [
    `/usr/lib/postgresql/${major}/bin`,
    `/usr/pgsql-${major}/bin`,
    `/opt/homebrew/opt/postgresql@${major}/bin`,
    dirname(findProgram("postgres") ?? "/"),
  ]
    .filter((bin) => existsSync(join(bin, "initdb")))
    .find((bin) => majorVersionIn(bin) === major);
}

/**
 * Like findPostgres, but falls back on conda-forge.
 * @param {number} major
 */
export async function findOrInstallPostgres(major) {
  const extensions = EXTENSIONS[major] ?? [];
  // Root's home is closed to the user that the server runs as, and the build cannot be moved.
  const cache = IS_ROOT ? join("/var/cache", CACHE_NAME) : CACHE;
  const directory = join(cache, ["postgres", major, ...extensions].join("-"));
  const packages = [`postgresql=${major}`, ...extensions];
  return findPostgres(major) ?? (await fromCondaForge(directory, packages));
}

/**
 * @typedef {object} ServerOptions
 * @property {Record<string, string>} [settings] They go in postgresql.conf, so that ALTER SYSTEM
 *   can override them. A setting refers to one of `files` as `../name`.
 * @property {Record<string, string>} [files]
 * @property {string[]} [initdbOptions]
 * @property {string} [replicaOf] The `url` of another such server, which this one is to follow.
 */

/**
 * Creates a cluster and starts it. `start` brings it back on the same port after `stop`, which is
 * like a crash, or after `shutDown`.
 * @param {string} bin
 * @param {ServerOptions} options
 */
export async function startPostgres(bin, { settings, files, initdbOptions = [], replicaOf } = {}) {
  const password = replicaOf ? new URL(replicaOf).password : randomUUID();
  const directory = serverDirectory("postgres", {
    // Before PostgreSQL 14, initdb reads only 99 bytes of this file, which is less than a secret.
    password: majorVersionIn(bin) >= 14 ? quickScramSecret(password) : password,
    "pg_hba.conf": CLIENT_AUTHENTICATION,
    ...files,
  });
  /**
   * Runs one of Postgres's own programs on the cluster's files.
   * @param {string} name
   * @param {string[]} args
   */
  const runTool = (name, args) =>
    run(join(bin, name), ["--pgdata=data", ...args], {
      ...unprivilegedIn(directory),
      stdio: ["ignore", "ignore", "inherit"],
    });

  if (replicaOf) {
    const source = `--dbname=${replicaOf}`;
    await runTool("pg_basebackup", [source, "--write-recovery-conf", "-cfast", "--no-sync"]);
  } else {
    await runTool("initdb", [
      ...["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"],
      ...["--encoding=UTF8", "--locale=C", "--no-sync", ...initdbOptions],
    ]);
  }

  const port = await quietPort();
  const lines = Object.entries({
    ...SETTINGS,
    ...(majorVersionIn(bin) >= 16 && { scram_iterations: SCRAM_ROUNDS }),
    port,
    hba_file: join(directory, "pg_hba.conf"),
    ...settings,
  }).map(([name, value]) => `${name} = '${String(value).replaceAll("'", "''")}'\n`);
  const data = join(directory, "data");
  appendFileSync(join(data, "postgresql.conf"), lines.join(""));

  const url = superuserUrl(port, password);
  const daemon = { program: join(bin, "postgres"), args: ["-D", "data"], directory, url };
  const launch = () => startDaemon({ ...daemon, stopSignal: "SIGQUIT" });
  let stop = await launch();
  return {
    url,
    data,
    runTool,
    stop: () => stop(),
    shutDown: () => stop("SIGINT"),
    start: async () => {
      stop = await launch();
    },
  };
}

/**
 * What Postgres stores for an ASCII password, but with few rounds of hashing. Every version takes
 * this in place of the password, though only 16 and later can be told to make it themselves.
 * @param {string} password
 */
export function quickScramSecret(password) {
  return scramSecret(password, SCRAM_ROUNDS);
}

/** @param {string} bin */
function majorVersionIn(bin) {
  return Number(outputOf(join(bin, "postgres"), ["--version"])?.match(/\d+/)?.[0]);
}
