// Tries a team's logins through the Worker, so that a wrong one shows before anything is written.
import { randomUUID } from "node:crypto";
import { Failure } from "../../lib/failure.mjs";
import { readConnectionString } from "../connection-string.mjs";
import { firstCall, Log } from "../first-call.mjs";
import { MANIFEST } from "../options.mjs";
import { openTunnel } from "../tunnel.mjs";
import { startWorkerd } from "../workerd.mjs";

/** @param {import("./answers.mjs").Team} team */
export async function tryLogins({ url, writerUrl }) {
  await tryLogin("The reader's login", url, {});
  if (writerUrl) await tryLogin("The writers' login", writerUrl, { ALLOW_WRITES: "true" });
}

/**
 * @param {string} title
 * @param {string} text
 * @param {Record<string, string>} more Settings for the Worker.
 */
async function tryLogin(title, text, more) {
  const connection = readConnectionString(text);
  const [token, log] = [randomUUID(), new Log()];
  const settings = { DATABASE_URL: await openTunnel(connection), MCP_AUTH_TOKEN: token, ...more };
  const { url, stop } = await startWorkerd(settings, undefined, log.write);
  const { problem, kind } = await firstCall({ url, token }, undefined, log).finally(stop);
  if (kind === "privileged") {
    throw new Failure(
      `${title} is privileged, so the Worker would run no query. \`${MANIFEST.name} setup URL\` makes one that can only read.`,
    );
  }
  if (kind === "refused") throw new Failure(`${title} does not work. ${problem}`);

  const { user, host, database, isLocal } = connection;
  // Its firewall may let Cloudflare in, and not this machine.
  if (problem) console.error(`Warning: ${title.toLowerCase()} could not be tried. ${problem}`);
  else console.log(`${title} works: ${user} on ${database} at ${host}.`);
  if (isLocal) console.error(`Warning: Cloudflare cannot reach ${host}, which is this machine.`);
}
