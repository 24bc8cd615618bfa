// The project's secrets, one to a file, in a folder that git ignores and only its owner can open.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { namesInRules, tokenNames } from "./workers.mjs";

export const FOLDER = ".secrets";
const NAMED_TOKEN = "MCP_TOKEN_";
/** A file with this ending holds a secret that is yet to be uploaded. */
const PENDING = ".new";

/**
 * @typedef {import("./workers.mjs").Worker} Worker
 *
 * @typedef {object} Plan
 * @property {Record<string, string>} upload
 * @property {string[]} revoke The tokens that were made here for people whom wrangler.toml no longer names.
 * @property {string[]} all The names of the Worker's secrets once that is done.
 */

/**
 * Gives the path from the project's root.
 * @param {Pick<Worker, "env">} worker
 * @param {string} name
 */
export function pathOf({ env }, name) {
  return join(FOLDER, env || "reader", name);
}

/**
 * @param {Worker} worker
 * @param {string} name
 */
export function kept(worker, name) {
  const file = join(ROOT, pathOf(worker, name));
  return existsSync(file) ? readFileSync(file, "utf8").trim() : "";
}

/**
 * @param {Pick<Worker, "env">} worker
 * @param {string} name
 * @param {string} value
 */
export function keep(worker, name, value, root = ROOT) {
  writePrivately(root, pathOf(worker, name), value);
}

/**
 * @param {Worker} worker
 * @param {string} name
 */
export function forget(worker, name) {
  rmSync(join(ROOT, pathOf(worker, name)), { force: true });
}

/**
 * Makes the tokens of a new project, for its first deploy to upload.
 * @param {Pick<Worker, "env" | "vars">} worker
 * @param {string} root
 */
export function prepareTokens(worker, root) {
  for (const name of tokenNames(worker.vars)) {
    keep(worker, secretOf(name) + PENDING, newSecret(), root);
  }
}

/**
 * A secret is uploaded once. So a token that was deleted or replaced on the Worker never comes back.
 * @param {Worker} worker
 * @param {string[]} held The names of the secrets that the Worker has now.
 * @param {string[]} newTokens The people who are to get a new one.
 * @returns {Plan}
 */
export function planSecrets(worker, held, newTokens) {
  const { vars } = worker;
  const exposed = Object.keys(vars).find(isMadeHere);
  if (exposed) {
    throw new Failure(`Take ${exposed} out of wrangler.toml, where git would keep that secret.`);
  }
  const needed = ["MCP_AUTH_TOKEN", ...tokenNames(vars).map(secretOf)];
  const signs = [vars.REQUIRE_APPROVAL, vars.EXPORTS].some((flag) => /true/i.test(String(flag)));
  if (signs || vars.APPROVERS) needed.push("SIGNING_SECRET");

  /** @type {Plan["upload"]} */
  const upload = {};
  for (const name of needed) {
    const pending = kept(worker, name + PENDING);
    if (newTokens.map(secretOf).includes(name)) upload[name] = newSecret();
    else if (pending) upload[name] = pending;
    else if (!held.includes(name) && !name.startsWith(NAMED_TOKEN)) upload[name] = newSecret();
  }
  const revoke = held
    .filter((name) => name.startsWith(NAMED_TOKEN) && !needed.includes(name))
    .filter((name) => kept(worker, name) || kept(worker, name + PENDING));
  const all = [...new Set([...held, ...Object.keys(upload)])].filter(
    (name) => !revoke.includes(name),
  );
  const without = tokenNames(vars).filter((name) => !all.includes(secretOf(name)));
  if (without.length > 0) {
    throw new Failure(
      `wrangler.toml names ${without.join(", ")}, for whom ${worker.name} has no token. Correct or ` +
        `remove the name, or make a token: npm run deploy -- --new-token ${without.join(",")}`,
    );
  }
  return { upload, revoke, all };
}

/**
 * Saves what is to be uploaded, so that no failure leaves a token on the Worker that nobody has.
 * @param {Worker} worker
 * @param {Plan} plan
 */
export function savePending(worker, { upload }) {
  for (const [name, value] of Object.entries(upload)) keep(worker, name + PENDING, value);
}

/**
 * Leaves only the secrets that the Worker now has.
 * @param {Worker} worker
 * @param {Plan} plan
 */
export function saveUploaded(worker, { upload, all }) {
  for (const [name, value] of Object.entries(upload)) keep(worker, name, value);
  const files = readdirSync(join(ROOT, pathOf(worker, "")));
  for (const name of files.filter((name) => isMadeHere(name.replace(PENDING, "")))) {
    if (!all.includes(name)) forget(worker, name);
  }
}

/**
 * Writes a file for each person whose token is here, and gives the paths.
 * @param {Worker[]} workers
 */
export function writeClientConfigs(workers) {
  const folder = join(FOLDER, "clients");
  rmSync(join(ROOT, folder), { recursive: true, force: true });
  /** @type {Map<string, object>} */
  const servers = new Map();
  for (const worker of workers.filter((worker) => kept(worker, "URL"))) {
    for (const person of namesInRules(worker.vars)) {
      const token = kept(worker, secretOf(person));
      if (!token) continue;
      const headers = { Authorization: `Bearer ${token}` };
      const server = { type: "http", url: `${kept(worker, "URL")}/mcp`, headers };
      const title = worker.env ? `postgres-${worker.env}` : "postgres";
      servers.set(person, { ...servers.get(person), [title]: server });
    }
  }
  return [...servers].map(([person, mcpServers]) => {
    const path = join(folder, `${person}.json`);
    writePrivately(ROOT, path, JSON.stringify({ mcpServers }, null, 2));
    return path;
  });
}

/**
 * Whether a secret of this name is a random text that this script makes.
 * @param {string} name
 */
export function isMadeHere(name) {
  return ["MCP_AUTH_TOKEN", "SIGNING_SECRET"].includes(name) || name.startsWith(NAMED_TOKEN);
}

export function newSecret() {
  return randomBytes(32).toString("hex");
}

/** @param {string} person */
function secretOf(person) {
  return NAMED_TOKEN + person.toUpperCase();
}

/**
 * @param {string} root
 * @param {string} path
 * @param {string} text
 */
function writePrivately(root, path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true, mode: 0o700 });
  // This holds even if the project's own .gitignore is replaced.
  writeFileSync(join(root, FOLDER, ".gitignore"), "*\n");
  writeFileSync(join(root, path), `${text}\n`, { mode: 0o600 });
}
