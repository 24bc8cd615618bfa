// A PostgreSQL for one test alone, since a saved database brings roles with fixed names.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { quickScramSecret } from "../../scripts/databases/postgres.mjs";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { changeUrl, sql } from "../worker/harness/database.mjs";
import { startOwnPostgres } from "../worker/harness/own-postgres.mjs";
import { releasePath } from "./releases.mjs";

export const DATABASE = "shop";
export const LOGINS = { owner: "shop_owner", reader: "mcp_reader", scoped: "mcp_scoped" };

/** The saved databases hold this key, so it cannot change. */
export const SIGNING_KEY = "0123456789abcdef".repeat(4);

/** `urls` has one for each of LOGINS, and `superuser`. They work once `allowLogins` has run. */
export async function startCluster(t, programs) {
  // Autovacuum would change statistics, and show up as activity.
  const server = await startOwnPostgres(t, { programs, settings: { autovacuum: "off" } });
  const urls = {};
  for (const [name, username] of Object.entries({ ...LOGINS, superuser: "postgres" })) {
    urls[name] = changeUrl(server.url, { username, pathname: DATABASE });
  }
  const run = (program, ...args) =>
    execFileSync(join(programs, program), args, { encoding: "utf8", stdio: "pipe" });
  const runFile = (url, file, ...args) =>
    run("psql", url, "-Xq", "--set=ON_ERROR_STOP=1", `--file=${file}`, ...args);

  async function allowLogins() {
    const secret = quickScramSecret(new URL(server.url).password);
    for (const login of Object.values(LOGINS)) {
      await sql(server.url, `ALTER ROLE ${login} PASSWORD '${secret}'`);
    }
  }

  function runScopeScript() {
    const variables = [`--set=login=${LOGINS.scoped}`, `--set=key=${SIGNING_KEY}`];
    runFile(urls.owner, join(ROOT, "sql", "scope.sql"), ...variables);
  }

  return { maintenanceUrl: server.url, programs, urls, run, runFile, allowLogins, runScopeScript };
}

/** A cluster with the database that a release set up. */
export async function restore(t, programs, version) {
  const cluster = await startCluster(t, programs);
  cluster.runFile(cluster.maintenanceUrl, releasePath(version, "database.sql"));
  await cluster.allowLogins();
  return cluster;
}
