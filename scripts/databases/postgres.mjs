// A throwaway PostgreSQL server.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { CACHE, CACHE_NAME, findProgram } from "../lib/paths.mjs";
import { freePort, LOOPBACK } from "../lib/ports.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { fromCondaForge } from "../toolchain/cache.mjs";
import { IS_ROOT, serverDirectory, startDaemon, superuserUrl, unprivilegedIn } from "./daemon.mjs";

// The tests create these roles, to try each authentication method.
const CLIENT_AUTHENTICATION = `
host all auth_trust    ${LOOPBACK}/32 trust
host all auth_password ${LOOPBACK}/32 password
host all auth_md5      ${LOOPBACK}/32 md5
host all all           ${LOOPBACK}/32 scram-sha-256
`;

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
    .find((bin) => outputOf(join(bin, "postgres"), ["--version"])?.includes(`) ${major}.`));
}

/**
 * Like findPostgres, but falls back on conda-forge, and there adds `extensions`.
 * @param {number} major
 * @param {string[]} extensions Packages. Each set has a directory of its own.
 */
export async function findOrInstallPostgres(major, extensions = []) {
  // Root's home is closed to the user that the server runs as, and the build cannot be moved.
  const cache = IS_ROOT ? join("/var/cache", CACHE_NAME) : CACHE;
  const directory = join(cache, ["postgres", major, ...extensions].join("-"));
  const packages = [`postgresql=${major}`, ...extensions];
  return findPostgres(major) ?? (await fromCondaForge(directory, packages));
}

/**
 * Creates a cluster and starts it. `start` brings it back on the same port after `stop`.
 * @param {string} bin
 * @param {{settings?: Record<string, string>, files?: Record<string, string>}} extras
 *   A setting refers to one of `files` as `../name`.
 */
export async function startPostgres(bin, { settings = {}, files = {} } = {}) {
  const password = randomUUID();
  const directory = serverDirectory("postgres", {
    password,
    "pg_hba.conf": CLIENT_AUTHENTICATION,
    ...files,
  });
  const port = await freePort();
  const program = join(bin, "postgres");
  const major = Number(outputOf(program, ["--version"])?.match(/\d+/)?.[0]);
  // Every call logs in anew, and an unoptimised build is slow at the default 4,096 rounds.
  const quickLogins = major >= 16 ? ["--set=scram_iterations=16"] : [];
  await run(
    join(bin, "initdb"),
    [
      ...["--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256"],
      ...["--encoding=UTF8", "--locale=C", "--no-sync", ...quickLogins],
    ],
    { ...unprivilegedIn(directory), stdio: ["ignore", "ignore", "inherit"] },
  );

  const all = { ...SETTINGS, port, hba_file: join(directory, "pg_hba.conf"), ...settings };
  const args = ["-D", "data", ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)];
  const url = superuserUrl(port, password);
  const launch = () => startDaemon({ program, args, directory, url, stopSignal: "SIGQUIT" });
  let stop = await launch();
  return {
    url,
    stop: () => stop(),
    start: async () => {
      stop = await launch();
    },
  };
}
