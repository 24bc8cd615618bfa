// From nothing to a first answer over stdio, beside DBHub.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import pg from "pg";
import { MANIFEST } from "../scripts/cli/options.mjs";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { ROOT, temporaryDirectory } from "../scripts/lib/paths.mjs";
import { DBHUB_RELEASE, DBHUB_VERSION } from "./lib/dbhub.mjs";
import { interleave, median, table } from "./lib/figures.mjs";
import { startOverStdio } from "./lib/stdio.mjs";

const QUERY = "SELECT 6 * 7000 AS answer";
const OURS = { name: `${TOOL_PREFIX}execute_sql`, arguments: { query: QUERY } };
const THEIRS = { name: "execute_sql", arguments: { sql: QUERY } };

export default async function install() {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 18, or micromamba to get it.");
  const postgres = await startPostgres(programs);
  try {
    const url = await readerOf(postgres.url);
    const [ours, theirs] = [installed(packed()), installed(DBHUB_RELEASE)];
    const contenders = {
      ours: () => firstAnswer(join(ours.bin, MANIFEST.name), [url], OURS),
      theirs: () => firstAnswer(join(theirs.bin, "dbhub"), [`--dsn=${url}`], THEIRS),
    };
    const cold = [ours.ms + (await contenders.ours()), theirs.ms + (await contenders.theirs())];
    const starts = await interleave(contenders, { warmUp: 0, rounds: 5 });
    const demo = await firstAnswer(join(ours.bin, MANIFEST.name), ["--demo"], OURS);
    return table(
      ["", "This server", `DBHub ${DBHUB_VERSION}`, "Ratio"],
      [
        row("Install to first answer", cold),
        row("Start to first answer", [median(starts.ours), median(starts.theirs)]),
        ["Start to first answer with `--demo`", seconds(demo), "", ""],
        ["Installed size", ours.size, theirs.size, ""],
      ],
    );
  } finally {
    await postgres.stop();
  }
}

const seconds = (/** @type {number} */ ms) => `${(ms / 1000).toFixed(1)} s`;

/**
 * @param {string} label
 * @param {number[]} times
 */
function row(label, [ours = 0, theirs = 0]) {
  return [label, seconds(ours), seconds(theirs), `**${(ours / theirs).toFixed(2)}**`];
}

/** @param {string} superuserUrl */
async function readerOf(superuserUrl) {
  const [client, password] = [new pg.Client(superuserUrl), randomUUID()];
  await client.connect();
  await client.query(`CREATE ROLE reader LOGIN PASSWORD '${password}'`).finally(() => client.end());
  return Object.assign(new URL(superuserUrl), { username: "reader", password }).href;
}

function packed() {
  const directory = temporaryDirectory("pack");
  execFileSync("npm", ["pack", "--pack-destination", directory], { cwd: ROOT, stdio: "ignore" });
  return join(directory, `${MANIFEST.name}-${MANIFEST.version}.tgz`);
}

/** @param {string} source */
function installed(source) {
  const [prefix, cache] = [temporaryDirectory("install"), temporaryDirectory("npm-cache")];
  const started = performance.now();
  execFileSync("npm", ["install", "--prefix", prefix, "--cache", cache, "--no-audit", source], {
    stdio: "ignore",
  });
  const ms = performance.now() - started;
  const size = `${Number.parseInt(String(execFileSync("du", ["-sm", prefix])), 10)} MB`;
  return { ms, size, bin: join(prefix, "node_modules", ".bin") };
}

/**
 * Starts a server over stdio, and returns the milliseconds until it has answered `call`.
 * @param {string} program
 * @param {string[]} args
 * @param {object} call
 */
async function firstAnswer(program, args, call) {
  const started = performance.now();
  const server = await startOverStdio(program, args);
  try {
    assert.match(JSON.stringify((await server.rpc("tools/call", call)).result), /42000/);
    return performance.now() - started;
  } finally {
    await server.stop();
  }
}
