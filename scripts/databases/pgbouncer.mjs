// PgBouncer in transaction mode stands in for Hyperdrive's pooling, which Miniflare leaves out.
import { findProgram } from "../lib/paths.mjs";
import { LOOPBACK, quietPort } from "../lib/ports.mjs";
import { serverDirectory, startDaemon, superuserUrl } from "./daemon.mjs";

export function findPgBouncer() {
  return findProgram("pgbouncer", ["/usr/sbin"]);
}

/**
 * Pools every database and role of the server at `serverUrl`, those made later too.
 * @param {string} program
 * @param {string} serverUrl A URL of the user `postgres`.
 * @param {number} poolSize Server connections for each pair of database and role.
 * @param {{users?: string, settings?: string}} extras More lines for its two files.
 */
export async function startPgBouncer(program, serverUrl, poolSize, extras = {}) {
  const server = new URL(serverUrl);
  const port = await quietPort();
  const directory = serverDirectory("pgbouncer", {
    "users.txt": `"postgres" "${server.password}"\n${extras.users ?? ""}`,
    "pgbouncer.ini": `
[databases]
* = host=${server.hostname} port=${server.port}

[pgbouncer]
listen_addr = ${LOOPBACK}
listen_port = ${port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = ${poolSize}
max_client_conn = 500
auth_type = scram-sha-256
auth_file = users.txt
auth_user = postgres
; Each test has its own database, so idle pools would use up the server's connections.
server_idle_timeout = 2
${extras.settings ?? ""}
`,
  });
  const url = superuserUrl(port, server.password);
  const args = ["pgbouncer.ini"];
  return { url, stop: await startDaemon({ program, args, directory, url, stopSignal: "SIGKILL" }) };
}
