// The peer that we are measured against. It is installed in the cache, and is no dependency.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onExit } from "../../scripts/lib/exit.mjs";
import { Failure } from "../../scripts/lib/failure.mjs";
import { CACHE, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { freePort, LOOPBACK } from "../../scripts/lib/ports.mjs";
import { run } from "../../scripts/lib/processes.mjs";
import { installOnce } from "../../scripts/toolchain/cache.mjs";
import { timedClient } from "./client.mjs";
import { startOverStdio } from "./stdio.mjs";

const PACKAGE = "@bytebase/dbhub";
export const DBHUB_VERSION = "2.1.0";
export const DBHUB_RELEASE = `${PACKAGE}@${DBHUB_VERSION}`;

/**
 * Gives the arguments for Node, and the folder to run it in.
 * @param {string} databaseUrl
 */
async function prepare(databaseUrl) {
  const home = join(CACHE, "dbhub");
  await installOnce(home, DBHUB_RELEASE, () =>
    run("npm", ["install", "--prefix", home, "--ignore-scripts", "--no-audit", DBHUB_RELEASE], {
      stdio: ["ignore", "ignore", "inherit"],
    }),
  );

  const cwd = temporaryDirectory("dbhub");
  writeFileSync(
    join(cwd, "dbhub.toml"),
    `[[sources]]\nid = "bench"\ndsn = "${databaseUrl}"\n\n` +
      '[[tools]]\nname = "execute_sql"\nsource = "bench"\nreadonly = true\nmax_rows = 1000\n\n' +
      '[[tools]]\nname = "search_objects"\nsource = "bench"\n',
  );
  const args = [join(home, "node_modules", PACKAGE, "dist", "index.js"), "--config=dbhub.toml"];
  return { args, cwd };
}

/** @param {string} databaseUrl */
export async function startDbHubOverStdio(databaseUrl) {
  const { args, cwd } = await prepare(databaseUrl);
  return startOverStdio(process.execPath, args, { cwd, env: { NODE_ENV: "production" } });
}

/** @param {string} databaseUrl */
export async function startDbHub(databaseUrl) {
  const { args, cwd } = await prepare(databaseUrl);
  const [port, token] = [await freePort(), randomUUID()];
  const child = spawn(
    process.execPath,
    [...args, "--transport=http", `--host=${LOOPBACK}`, `--port=${port}`],
    {
      cwd,
      env: { NODE_ENV: "production", DBHUB_AUTH_TOKEN: token },
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
  const exited = once(child, "exit").then(onExit(() => child.kill()));
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });

  const client = timedClient(`http://${LOOPBACK}:${port}/mcp`, token);
  while (!(await client.post("{}").catch(() => false))) {
    if (child.exitCode !== null) throw new Failure(`DBHub did not start:\n${log}`);
    await sleep(100);
  }
  return {
    ...client,
    async stop() {
      client.close();
      child.kill("SIGKILL");
      await exited;
    },
  };
}
