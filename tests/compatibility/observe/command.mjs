// The package's command: its arguments, its exit codes and the connection strings that it takes.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { certificate, certifiedBy } from "../../../scripts/databases/certificates.mjs";
import { temporaryDirectory } from "../../../scripts/lib/paths.mjs";
import { startCommand } from "../../worker/harness/command.mjs";
import { changeUrl, sql } from "../../worker/harness/database.mjs";
import { startPostgresWithReader } from "../../worker/harness/own-postgres.mjs";
import { clientOf, eventually } from "../../worker/harness/server.mjs";
import { statusOf } from "./probes.mjs";

const PLACE = "SELECT name FROM place";

/** The rows of one query over stdio, or false if the command gives none. */
async function ask(t, args, query, { env, ...extras } = {}) {
  const command = startCommand(t, args, env);
  const id = command.start(query, extras);
  const replied = new Promise((resolve) => command.child.stdout.once("data", resolve));
  await Promise.race([replied, command.closed]);
  await command.finish();
  const reply = command.output.map((line) => JSON.parse(line)).find((line) => line.id === id);
  return reply?.result.structuredContent?.rows ?? false;
}

async function serveHttp(t, args, env) {
  const command = startCommand(t, ["--http", ...args], { PORT: "0", ...env });
  await eventually(() => assert.match(command.output.join(), /Ready/), 200_000);
  const printed = (label) => command.output.join("\n").match(RegExp(`^${label}: (.+)`, "m"))[1];
  t.after(() => command.child.kill() && command.closed);
  return clientOf(printed("URL"), printed("Token"));
}

export const COMMAND = {
  URL: async ({ t, urls }) => ({ rows: await ask(t, [urls.reader], PLACE) }),

  async "DATABASE_URL, and a setting from the environment"({ t, urls }) {
    const env = { DATABASE_URL: urls.reader, TIME_ZONE: "Asia/Tokyo" };
    return { rows: await ask(t, [], "SHOW timezone", { env }) };
  },

  async "NAME=URL"({ t, urls }) {
    const args = [`first=${urls.reader}`, `second=${urls.owner}`];
    return { rows: await ask(t, args, "SELECT current_user", { database: "second" }) };
  },

  async "keywords, and libpq's variables"({ t, urls }) {
    const { hostname, port, username, password } = new URL(urls.reader);
    const env = { PGUSER: username, PGPASSWORD: password };
    return { rows: await ask(t, [`host=${hostname} port=${port} dbname=shop`], PLACE, { env }) };
  },

  async "a pasted URL with other drivers' parameters"({ t, urls }) {
    const having = (search) => changeUrl(urls.reader, { search });
    const pasted = `psql 'jdbc:${having("pgbouncer=true&connection_limit=1")}'`;
    return {
      rows: await ask(t, [pasted], PLACE),
      withSchema: await ask(t, [having("schema=annex")], PLACE),
    };
  },

  async "a server that asks for the password in cleartext"({ t, programs }) {
    const authority = certificate("private");
    const server = await startPostgresWithReader(t, {
      programs,
      ...certifiedBy("private", "db.example"),
    });
    await sql(server.superuserUrl, `CREATE ROLE auth_password LOGIN PASSWORD '${server.password}'`);
    // This is loopback, in a spelling that the command takes for another machine.
    const url = changeUrl(server.url, { username: "auth_password", hostname: "127.1" });
    const connects = async (search) =>
      Boolean(await ask(t, [changeUrl(url, { search })], "SELECT 1"));
    return {
      unverified: await connects(""),
      unverifiedWithRequire: await connects("?sslmode=require"),
      verified: await connects(`?sslmode=verify-ca&sslrootcert=${authority}`),
    };
  },

  async "--admin"({ t, urls }) {
    const write = "SELECT saved.count_up('command')";
    return {
      without: await ask(t, [urls.owner], write),
      with: await ask(t, ["--admin", urls.owner], write),
    };
  },

  async "--allow-privileged-login"({ t, urls }) {
    return {
      without: await ask(t, [urls.superuser], PLACE),
      with: await ask(t, [urls.superuser, "--allow-privileged-login"], PLACE),
    };
  },

  async "--demo"({ t }) {
    return { rows: await ask(t, ["--demo"], "SELECT count(*) > 0 AS any FROM orders") };
  },

  async "--http, and check"({ t, urls }) {
    const MCP_AUTH_TOKEN = "the-token-of-the-command-in-these-tests";
    const client = await serveHttp(t, [urls.reader], { MCP_AUTH_TOKEN });
    const check = (args, env) => startCommand(t, ["check", client.url, ...args], env).closed;
    return {
      takesToken: client.token === MCP_AUTH_TOKEN,
      rows: await client.rows(PLACE),
      stranger: await statusOf({ ...client, token: "wrong" }),
      checkAsAdmin: await check(["--admin"], { MCP_AUTH_TOKEN }),
      checkWithoutToken: await check([]),
    };
  },

  async init({ t }) {
    const folder = join(temporaryDirectory("init"), "shop");
    const init = () => startCommand(t, ["init", folder]).closed;
    const exits = { first: await init(), again: await init() };
    const config = parse(readFileSync(join(folder, "wrangler.toml"), "utf8"));
    const files = readdirSync(folder, { recursive: true }).sort();
    return {
      exits,
      files: Object.fromEntries(files.map((file) => [file, true])),
      hasThePackagesName: config.name === "ntl-postgres-mcp-server",
      servesOldVersions: config.preview_urls !== false,
      main: config.main,
      environments: Object.fromEntries(Object.keys(config.env).map((name) => [name, true])),
    };
  },

  async "exit codes"({ t, urls }) {
    const exitOf = (...args) => startCommand(t, args).finish();
    return {
      "--help": await exitOf("--help"),
      "--version": await exitOf("--version"),
      "no database": await exitOf(),
      "an unknown option": await exitOf("--unknown"),
      "a database that is not there": await exitOf(changeUrl(urls.reader, { pathname: "gone" })),
    };
  },
};
