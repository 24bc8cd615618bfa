// Each use of wrangler, and how its answer is read.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { Failure } from "../lib/failure.mjs";
import { PACKAGE_BIN, ROOT, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";

const PROGRAM = join(PACKAGE_BIN, "wrangler");
// Its log file could otherwise get a database's password.
const ENV = { WRANGLER_WRITE_LOGS: "false" };
const ID = /\b[\da-f]{32}\b/;

/** @typedef {import("./workers.mjs").Worker} Worker */

/**
 * Wrangler only warns of a key that it does not know, such as `var` for `vars`, and then leaves out
 * all that is under it.
 * @param {Worker} worker
 */
export async function assertAccepted({ env }) {
  const { errors } = await succeed(["deploy", "--dry-run", `--env=${env}`]);
  const [unknown] = errors.match(/Unexpected fields found.*/) ?? [];
  if (unknown) throw new Failure(`wrangler.toml: ${unknown}. Nothing was deployed.`);
}

/** Without a terminal, the next step fails and names the variable for an API token. */
export async function signIn() {
  if (!process.stdin.isTTY || (await attempt(["whoami", "--json"])).isOk) return;
  await run(PROGRAM, ["login"], { env: ENV });
}

/**
 * @param {Worker} worker
 * @returns {Promise<string[]>}
 */
export async function secretNames({ env }) {
  const args = ["secret", "list", "--format=json", `--env=${env}`];
  const outcome = await attempt(args);
  if (!outcome.isOk && /Worker ".*".* not found/.test(outcome.errors)) return [];
  if (!outcome.isOk) throw failure(args, outcome.errors);
  return listIn(outcome.output).map(({ name }) => name);
}

/**
 * @param {Worker} worker
 * @param {string} name
 */
export async function deleteSecret({ env }, name) {
  await succeed(["secret", "delete", name, `--env=${env}`]);
  console.log(`Revoked ${name}.`);
}

/**
 * Gives the id. One of this title is left over from a run that was cut short, and gets the URL again.
 * @param {string} title
 * @param {string} url
 */
export async function hyperdrive(title, url) {
  const rows = (await succeed(["hyperdrive", "list"])).output.split("\n");
  const [id] = rows.find((row) => row.split(/[\s│]+/).includes(title))?.match(ID) ?? [];
  const options = ["--caching-disabled", `--connection-string=${url}`];
  const { output } = await succeed([
    "hyperdrive",
    ...(id ? ["update", id] : ["create", title]),
    ...options,
  ]);
  return id ?? idIn(output);
}

/**
 * Gives the id.
 * @param {string} title
 */
export async function kvNamespace(title) {
  const all = listIn((await succeed(["kv", "namespace", "list"])).output);
  const id = all.find((namespace) => namespace.title === title)?.id;
  return id ?? idIn((await succeed(["kv", "namespace", "create", title, "--env="])).output);
}

/**
 * Uploads the code and the secrets as one version, so that the Worker is never up without them.
 * Gives its address, which is empty if it has none of its own.
 * @param {Worker} worker
 * @param {Record<string, string>} secrets
 */
export async function deploy({ env }, secrets) {
  const folder = temporaryDirectory("deploy");
  const [secretsFile, report] = [join(folder, "secrets.json"), join(folder, "report.jsonl")];
  writeFileSync(secretsFile, JSON.stringify(secrets));
  writeFileSync(report, "");
  const upload = Object.keys(secrets).length > 0 ? [`--secrets-file=${secretsFile}`] : [];
  // It keeps the terminal, since on a new account it asks for a subdomain.
  await run(PROGRAM, ["deploy", `--env=${env}`, ...upload], {
    env: { ...ENV, WRANGLER_OUTPUT_FILE_PATH: report },
  });
  rmSync(secretsFile);
  const entries = readFileSync(report, "utf8").split("\n").filter(Boolean);
  /** @type {string[]} */
  const targets = entries.flatMap((entry) => JSON.parse(entry).targets ?? []);
  const addresses = targets.map((one) => one.replace(/^(\S+) \(custom domain.*/, "https://$1"));
  return addresses.find((address) => /^https?:\/\/[^\s*]+$/.test(address)) ?? "";
}

/** @param {string[]} args */
async function succeed(args) {
  const outcome = await attempt(args);
  if (!outcome.isOk) throw failure(args, outcome.errors);
  return outcome;
}

/** @param {string[]} args */
async function attempt(args) {
  const env = { ...process.env, ...ENV };
  const child = spawn(PROGRAM, args, { cwd: ROOT, env, stdio: ["ignore", "pipe", "pipe"] });
  const read = (/** @type {import("node:stream").Readable} */ stream) =>
    text(stream).then(stripVTControlCharacters);
  const [output, errors, [code]] = await Promise.all([
    read(child.stdout),
    read(child.stderr),
    once(child, "close"),
  ]);
  return { isOk: code === 0, output, errors };
}

/**
 * @param {string[]} args Only the first two are repeated, since a later one may hold a password.
 * @param {string} errors
 */
function failure(args, errors) {
  const said = errors.trim().replace(/(postgres:\/\/[^:\s]*:)\S*@/g, "$1[withheld]@");
  const step = args.slice(0, 2).join(" ");
  return new Failure(`${said}\n\n\`wrangler ${step}\` failed. Mend that, and deploy again.`);
}

/**
 * A notice may stand before or after the JSON.
 * @param {string} output
 * @returns {Record<string, any>[]}
 */
function listIn(output) {
  const [list] = output.match(/^\[\]$|^\[$.*^\]$/ms) ?? [];
  if (!list) throw new Failure(`wrangler printed no list:\n${output}`);
  return JSON.parse(list);
}

/** @param {string} output */
function idIn(output) {
  const [, id] = output.match(/^id = "(\w+)"/m) ?? [];
  if (!id) throw new Failure(`wrangler printed no id:\n${output}`);
  return id;
}
