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
 * @returns {Promise<Record<string, string>>}
 */
export async function databaseSettings({ databases, demo }, settings) {
  if (demo) {
    const { startDemoDatabase } = await import("../local/demo.mjs");
    // Its login is a superuser, of a database that is thrown away.
    return { DATABASE_URL: await startDemoDatabase(settings), ALLOW_PRIVILEGED_LOGIN: "true" };
  }
  const { DATABASE_URL } = process.env;
  const DATABASES = listFromEnvironment("DATABASES");
  const logins = fromEnvironment(loginsInRules(settings.ACCESS));
  const [first] = databases;
  if (first?.name) {
    const entries = databases.map(({ name }, index) => ({ name, connection: `DATABASE_${index}` }));
    const texts = Object.fromEntries(
      databases.map(({ text }, index) => [`DATABASE_${index}`, text]),
    );
    return { DATABASES: JSON.stringify(entries), ...(await tunnelled({ ...logins, ...texts })) };
  }
  if (!first && DATABASES.trim()) {
    const texts = fromEnvironment(
      entriesOf(DATABASES).map((entry) => String(entry?.connection).trim()),
    );
    return { DATABASES, ...(await tunnelled({ ...logins, ...texts })) };
  }
  const text = first?.text ?? DATABASE_URL?.trim();
  if (text) return tunnelled({ ...logins, DATABASE_URL: text });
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

/** @param {Record<string, string>} texts By the name of the setting. */
async function tunnelled(texts) {
  /** @type {Record<string, string>} */
  const urls = {};
  for (const [name, text] of Object.entries(texts)) {
    urls[name] = await openTunnel(readConnectionString(text));
  }
  return urls;
}
