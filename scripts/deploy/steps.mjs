// The steps of a deploy. Nothing on the account changes until every Worker's settings have been read.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Endpoint, readUrl } from "../check/endpoint.mjs";
import check from "../commands/check.mjs";
import { Failure } from "../lib/failure.mjs";
import { assertReadable } from "./rehearsal.mjs";
import { assertCreatable, createResources } from "./resources.mjs";
import {
  keep,
  kept,
  planSecrets,
  savePending,
  saveUploaded,
  writeClientConfigs,
} from "./secrets.mjs";
import { readWorkers, tokenNames } from "./workers.mjs";
import * as wrangler from "./wrangler.mjs";

// A new address, or a new token, takes a moment to reach every location.
const MOST_WAIT_S = 30;

/** @typedef {import("./workers.mjs").Worker} Worker */

/** @param {string[]} args */
export async function deploy(args) {
  const workers = readWorkers();
  const newTokens = readNewTokens(args, workers);
  step("Reading wrangler.toml");
  for (const worker of workers) await wrangler.assertAccepted(worker);
  await wrangler.signIn();
  const plans = [];
  for (const worker of workers) {
    const plan = planSecrets(worker, await wrangler.secretNames(worker), newTokens);
    await assertReadable(worker, plan.all);
    assertCreatable(worker);
    plans.push({ worker, plan });
  }

  for (const { worker, plan } of plans) {
    step(`Deploying ${worker.name}`);
    await createResources(worker);
    savePending(worker, plan);
    keep(worker, "URL", await wrangler.deploy(worker, plan.upload));
    for (const name of plan.revoke) await wrangler.deleteSecret(worker, name);
    saveUploaded(worker, plan);
  }
  const people = writeClientConfigs(workers);
  if (people.length > 0) {
    step("Tokens");
    console.log(`Give each person their own client config, in private:\n${people.join("\n")}`);
  }
  for (const worker of workers) await checkLive(worker);
}

/** @param {string} title */
function step(title) {
  console.log(`\n==> ${title}`);
}

/**
 * @param {string[]} args
 * @param {Worker[]} workers
 */
function readNewTokens(args, workers) {
  const options = /** @type {const} */ ({ "new-token": { type: "string", multiple: true } });
  let lists;
  try {
    lists = parseArgs({ args, options }).values["new-token"] ?? [];
  } catch {
    throw new Failure("Usage: npm run deploy [-- --new-token NAME]", 2);
  }
  const names = lists.flatMap((list) => list.toLowerCase().match(/[^\s,]+/g) ?? []);
  const known = workers.flatMap(({ vars }) => tokenNames(vars));
  const stranger = names.find((name) => !known.includes(name));
  if (stranger) {
    throw new Failure(`First add "token:${stranger}" to a rule of ACCESS in wrangler.toml.`, 2);
  }
  return names;
}

/** @param {Worker} worker */
async function checkLive(worker) {
  const url = kept(worker, "URL");
  const variable = worker.env ? "MCP_AUTH_TOKEN_ADMIN" : "MCP_AUTH_TOKEN";
  const token = kept(worker, "MCP_AUTH_TOKEN") || process.env[variable];
  const flags = worker.env === "admin" ? ["--admin"] : [];
  step(`Checking ${url || worker.name}`);
  const unchecked = `${worker.name} is deployed but not checked`;
  if (!url) {
    const command = ["npm run check -- URL", ...flags].join(" ");
    throw new Failure(`${unchecked}, since wrangler named no address for it. Run \`${command}\`.`);
  }
  if (!token) {
    throw new Failure(`${unchecked}, since its token was made elsewhere. Give it in ${variable}.`);
  }
  const endpoint = new Endpoint(readUrl(url), token);
  for (let waited = 0; waited < MOST_WAIT_S; waited++) {
    if (await endpoint.initialize().catch(() => false)) break;
    await sleep(1000);
  }
  process.env.MCP_AUTH_TOKEN = token;
  await check([url, ...flags]);
}
