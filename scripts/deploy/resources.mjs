// Makes the Hyperdrive configurations and KV namespaces whose ids wrangler.toml still lacks.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readConnectionString } from "../cli/connection-string.mjs";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { forget, kept, pathOf } from "./secrets.mjs";
import * as wrangler from "./wrangler.mjs";

/** An id that starts with this is yet to be made. */
export const PLACEHOLDER = "REPLACE_WITH_";
const CONFIGURATION = join(ROOT, "wrangler.toml");

/**
 * @typedef {import("./workers.mjs").Worker} Worker
 * @typedef {{binding: string, id: string}} Binding
 */

/** @param {Worker} worker */
export function assertCreatable(worker) {
  const { hyperdrive, kv_namespaces } = worker.table;
  for (const { binding } of lacking(hyperdrive)) {
    if (!kept(worker, binding)) {
      throw new Failure(`Put the database URL for ${binding} in ${pathOf(worker, binding)}.`);
    }
    forHyperdrive(kept(worker, binding));
  }
  for (const { id } of [...lacking(hyperdrive), ...lacking(kv_namespaces)]) {
    if (readFileSync(CONFIGURATION, "utf8").split(quoted(id)).length > 2) {
      throw new Failure(`wrangler.toml has ${id} twice. Give each binding an ending of its own.`);
    }
  }
}

/** @param {Worker} worker */
export async function createResources(worker) {
  const titleOf = (/** @type {string} */ binding) =>
    `${worker.name}-${binding.toLowerCase().replaceAll("_", "-")}`;
  for (const { binding, id } of lacking(worker.table.hyperdrive)) {
    const url = forHyperdrive(kept(worker, binding));
    fillIn(id, await wrangler.hyperdrive(titleOf(binding), url));
    // Hyperdrive has the password now.
    forget(worker, binding);
    console.log(`Made ${binding}, with its cache off.`);
  }
  for (const { binding, id } of lacking(worker.table.kv_namespaces)) {
    fillIn(id, await wrangler.kvNamespace(titleOf(binding)));
    console.log(`Made ${binding}.`);
  }
}

/**
 * Gives a connection string in the one form that wrangler reads. Wrangler drops every parameter, so
 * one that could choose the data, or the server that is trusted, is refused.
 * @param {string} text
 */
export function forHyperdrive(text) {
  const { host, port, user, password, database, options, others, tls } = readConnectionString(text);
  const { ca, cert } = tls.files;
  const given = { ...others, options, sslrootcert: ca, sslcert: cert };
  const dropped = Object.entries(given).filter(([name, value]) => value && text.includes(name));
  if (dropped.length > 0) {
    const advice =
      ca || cert
        ? "Certificates are given to it with `wrangler cert upload` and `wrangler hyperdrive update`"
        : "For a schema or a time zone, use ALTER ROLE ... SET";
    const names = dropped.map(([name]) => name).join(", ");
    throw new Failure(
      `Hyperdrive would ignore the URL's ${names}, so take that out. ${advice}.`,
      2,
    );
  }
  if (!password || host.startsWith("/")) {
    throw new Failure("Hyperdrive needs a URL with a password and a host's name.", 2);
  }
  const [login, secret, path] = [user, password, database].map(encodeURIComponent);
  return `postgres://${login}:${secret}@${host.includes(":") ? `[${host}]` : host}:${port}/${path}`;
}

/** @param {Binding[]} bindings */
function lacking(bindings = []) {
  return bindings.filter(({ id }) => id?.startsWith(PLACEHOLDER));
}

/**
 * The text is edited, so that the file keeps its comments.
 * @param {string} placeholder
 * @param {string} id
 */
function fillIn(placeholder, id) {
  const text = readFileSync(CONFIGURATION, "utf8");
  writeFileSync(CONFIGURATION, text.replace(quoted(placeholder), `"${id}"`));
}

/** @param {string} id */
function quoted(id) {
  return RegExp(`["']${id.replace(/[^\w\s]/g, "\\$&")}["']`);
}
