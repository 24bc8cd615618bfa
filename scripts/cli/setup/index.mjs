// `setup`: from a privileged URL to a login that can only read. It surveys the catalogue, plans the
// difference between the role's grants and those it should have, runs that, and proves the outcome.
import { Failure } from "../../lib/failure.mjs";
import { connectClient } from "../client.mjs";
import { ask } from "./catalogue.mjs";
import { readSetupOptions } from "./options.mjs";
import { makeReader } from "./reader.mjs";
import { recordOf } from "./record.mjs";
import { removeReader } from "./removal.mjs";
import { startServer } from "./server.mjs";
import { visible } from "./text.mjs";

/**
 * @typedef {object} Run
 * @property {import("./options.mjs").SetupOptions} options
 * @property {import("pg").Client} client The privileged login's.
 * @property {import("./server.mjs").CallTool} call
 * @property {import("./catalogue.mjs").Survey} survey
 * @property {import("./record.mjs").Record} record
 *
 * @typedef {{notes: string[], faults: string[]}} Verdict A fault is something that is left to do.
 */

/** @param {string[]} args */
export async function setup(args) {
  const options = readSetupOptions(args);
  const call = await startServer(options.connection);
  const client = await connectClient(options.connection);
  try {
    const survey = await ask(client, "survey", [options.role]);
    const run = { options, client, call, survey, record: recordOf(survey) };
    if (!options.print) assertAble(survey);
    const { notes, faults } = await (options.remove ? removeReader(run) : makeReader(run));
    for (const note of notes) console.error(note);
    if (faults.length > 0) throw new Failure(faults.join("\n\n"));
  } finally {
    await client.end();
  }
}

/** @param {Run["survey"]} survey */
function assertAble({ isReplica, mayMakeRoles, existing, quotedLogin }) {
  if (isReplica) {
    throw new Failure(
      "This server is a replica. Run setup on the primary, and the replica will get the role from it.",
    );
  }
  if (!mayMakeRoles && !existing) {
    throw new Failure(
      `${visible(quotedLogin)} may not create roles. Use the URL of a superuser or of your provider's ` +
        "master login, or pass --print and hand the SQL to whoever has one.",
    );
  }
}
