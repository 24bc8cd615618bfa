// The settings that lead the Worker to the databases that the command was given.
import { Failure } from "../lib/failure.mjs";
import { entriesOf, listFromEnvironment, loginsInRules } from "../local/settings.mjs";
import { readConnectionString } from "./connection-string.mjs";
import { MANIFEST } from "./options.mjs";
import { openTunnel } from "./tunnel.mjs";

/**
 * Arguments go before the environment.
 * @param {import("./options.mjs").Options} options
 * @param {Record<string, string>} settings
 * @returns {Promise<{settings: Record<string, string>, places?: unknown[]}>} `places` tells which
 *   database and login each name stands for. The demo has none, since it is new each time.
 */
export async function databaseSettings({ databases, route, demo }, settings) {
  if (demo) {
    const { startDemoDatabase } = await import("../local/demo.mjs");
    // Its login is a superuser, of a database that is thrown away.
    const DATABASE_URL = await startDemoDatabase(settings);
    return { settings: { DATABASE_URL, ALLOW_PRIVILEGED_LOGIN: "true" } };
  }
  const { DATABASE_URL } = process.env;
  const DATABASES = listFromEnvironment("DATABASES");
  const logins = fromEnvironment(loginsInRules(settings.ACCESS));
  const [first] = databases;
  if (first?.name) {
    const all = databases.map((one, index) => ({ ...one, connection: `DATABASE_${index}` }));
    const entries = all.map(({ name, connection }) => ({ name, connection }));
    const texts = all.filter(({ isFile }) => !isFile).map((one) => [one.connection, one.text]);
    const found = await tunnelled(
      { ...logins, ...Object.fromEntries(texts) },
      route,
      JSON.stringify(entries),
    );
    for (const { connection, text } of all.filter(({ isFile }) => isFile)) {
      const { serveSchemaFile } = await import("./schema-file/serve.mjs");
      found.settings[connection] = await serveSchemaFile(text);
    }
    return found;
  }
  if (!first && DATABASES.trim()) {
    const texts = fromEnvironment(
      entriesOf(DATABASES).map((entry) => String(entry?.connection).trim()),
    );
    return tunnelled({ ...logins, ...texts }, route, DATABASES);
  }
  const text = first?.text ?? DATABASE_URL?.trim();
  if (text) return tunnelled({ ...logins, DATABASE_URL: text }, route);
  throw new Failure(
    `No database was given. Pass its URL, set DATABASE_URL, or try ${MANIFEST.name} --demo. See --help.`,
    2,
  );
}

/** @param {string[]} names */
function fromEnvironment(names) {
  const set = Object.entries(process.env).filter(([name, value]) => value && names.includes(name));
  return /** @type {Record<string, string>} */ (Object.fromEntries(set));
}

/**
 * @param {Record<string, string>} texts By the name of the setting.
 * @param {import("./route.mjs").Route} route
 * @param {string} [DATABASES]
 */
async function tunnelled(texts, route, DATABASES) {
  /** @type {Record<string, string>} */
  const settings = DATABASES ? { DATABASES } : {};
  /** @type {unknown[]} */
  const places = entriesOf(DATABASES ?? "").map((entry) => [entry?.name, entry?.connection]);
  let usesCommand = false;
  for (const [name, text] of Object.entries(texts)) {
    const connection = readConnectionString(text, route);
    const { host, port, database, user, ssh, passwordCommand } = connection;
    settings[name] = await openTunnel(connection);
    // Behind two destinations, one name such as localhost means two servers.
    places.push([name, host, port, database, user, ...(ssh ? [ssh] : [])]);
    usesCommand ||= Boolean(passwordCommand);
  }
  if (route.passwordCommand && !usesCommand) {
    throw new Failure("Give --password-command or a password in the URL, and not both.", 2);
  }
  return { settings, places };
}
