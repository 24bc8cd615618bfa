// Runs `setup` on databases and roles of a test's own.
import pg from "pg";
import { quickScramSecret } from "../../../scripts/databases/postgres.mjs";
import { startCommand } from "./command.mjs";
import { changeUrl, randomHex, sql } from "./database.mjs";

export const quoted = pg.escapeIdentifier;

/** `url` is the reader's, from the config on stdout. */
export async function runSetup(t, args, env) {
  const command = startCommand(t, ["setup", ...args], env);
  const code = await command.finish();
  const [output, log] = [command.output.join("\n"), command.log.join("\n")];
  const config = output && !args.includes("--print") ? JSON.parse(output).mcpServers.postgres : {};
  return { code, output, log, config, url: config.env?.DATABASE_URL, scratch: command.scratch };
}

/** Makes databases and roles whose names start alike, and drops them all when the test ends. */
export function workshop(t, superuserUrl) {
  const prefix = `setup_${randomHex()}_`;
  t.after(async () => {
    const named = (catalogue, column) =>
      sql(
        superuserUrl,
        `SELECT ${column} AS name FROM ${catalogue} WHERE starts_with(${column}, $1) ORDER BY oid DESC`,
        [prefix],
      );
    for (const { name } of await named("pg_database", "datname")) {
      await sql(superuserUrl, `DROP DATABASE ${quoted(name)} WITH (FORCE)`);
    }
    for (const { name } of await named("pg_roles", "rolname")) {
      await sql(superuserUrl, `DROP ROLE ${quoted(name)}`);
    }
  });
  const reader = `${prefix}reader`;
  const password = randomHex();
  return {
    prefix,
    reader,
    async role(name, options = "") {
      const secret = quickScramSecret(password);
      await sql(
        superuserUrl,
        `CREATE ROLE ${quoted(prefix + name)} LOGIN PASSWORD '${secret}' ${options}`,
      );
      return prefix + name;
    },
    async database(name, script, options = "") {
      await sql(superuserUrl, `CREATE DATABASE ${quoted(prefix + name)} ${options}`);
      const url = changeUrl(superuserUrl, { pathname: prefix + name });
      await sql(url, script);
      return {
        name: prefix + name,
        url,
        as: (role) => changeUrl(url, { username: encodeURIComponent(role), password }),
        sql: (text, params) => sql(url, text, params),
        setup: (flags, from = url) => runSetup(t, [from, "--role", reader, ...flags]),
      };
    },
    hasReader: async () =>
      (await sql(superuserUrl, "SELECT FROM pg_roles WHERE rolname = $1", [reader])).length === 1,
  };
}

/** The SQLSTATE that a statement ends with, or "ok". */
export function outcome(url, text) {
  return sql(url, text).then(
    () => "ok",
    (error) => error.code,
  );
}
