// `setup`: from a privileged URL to a login that can only read. It surveys the catalogue, plans the
// difference between the role's grants and those it should have, runs that, and proves the outcome.
import { randomBytes } from "node:crypto";
import pg from "pg";
import { Failure } from "../../lib/failure.mjs";
import { connectClient } from "../client.mjs";
import { readConnectionString } from "../connection-string.mjs";
import { apply, script } from "./apply.mjs";
import { ask } from "./catalogue.mjs";
import { clientConfig, PLACEHOLDER, readerUrl } from "./config.mjs";
import { EVERYTHING, onlyColumns } from "./grants.mjs";
import { readSetupOptions } from "./options.mjs";
import { chooseColumns, proveHidden } from "./personal.mjs";
import { planReader, planRemoval } from "./plan.mjs";
import { prove } from "./proof.mjs";
import { recordOf, withChoices } from "./record.mjs";
import { startServer } from "./server.mjs";
import { listed, visible } from "./text.mjs";

/**
 * @typedef {import("./catalogue.mjs").Survey} Survey
 * @typedef {import("./record.mjs").Record} Record
 * @typedef {import("./proof.mjs").Verdict} Verdict
 *
 * @typedef {object} Run
 * @property {import("./options.mjs").SetupOptions} options
 * @property {pg.Client} client
 * @property {import("./server.mjs").CallTool} call
 * @property {Survey} survey
 * @property {Record} record
 */

/** @param {string[]} args */
export async function setup(args) {
  const options = readSetupOptions(args);
  const call = await startServer(options.connection);
  const client = await connectClient(options.connection);
  try {
    /** @type {Survey} */
    const survey = await ask(client, "survey", [options.role]);
    const run = { options, client, call, survey, record: recordOf(survey) };
    if (!options.print) assertAble(survey);
    const { notes, faults } = await (options.remove ? remove(run) : makeReader(run));
    for (const note of notes) console.error(note);
    if (faults.length > 0) throw new Failure(`\n${faults.join("\n\n")}`);
  } catch (error) {
    throw error instanceof pg.DatabaseError
      ? new Failure(`Postgres said: ${visible(error.message)}.`)
      : error;
  } finally {
    await client.end();
  }
}

/** @param {Survey} survey */
function assertAble({ isReplica, mayMakeRoles, existing, quotedLogin }) {
  if (isReplica) {
    throw new Failure(
      "This server is a replica. Run setup on the primary, and the replica will get the role from it.",
    );
  }
  if (!mayMakeRoles && !existing) {
    throw new Failure(
      `${visible(quotedLogin)} may not create roles. Use the URL of a superuser or of your provider's master login, or pass --print and hand the SQL to whoever has one.`,
    );
  }
}

/**
 * @param {Run} run
 * @returns {Promise<Verdict>}
 */
async function makeReader(run) {
  const { options, client, call, survey, record } = run;
  const { connection, role } = options;
  const hiding = isToHide(run)
    ? await chooseColumns(client, call, survey, record, options)
    : undefined;
  const goal = hiding ? onlyColumns(hiding.cleared) : EVERYTHING;
  const { statements, pending } = planReader(
    survey,
    goal,
    hiding ? withChoices(record, survey.database, hiding.choices) : record,
  );
  const needsPassword = !survey.existing || options.newPassword;
  if (hiding) console.error(`${hiding.notes.join("\n")}\n`);
  if (options.print) {
    console.log(
      script(
        statements,
        needsPassword ? ["-- Then give the role a password, as with \\password in psql."] : [],
      ),
    );
    return { notes: [], faults: pending.map(handOver) };
  }

  const password = needsPassword ? randomBytes(24).toString("hex") : undefined;
  const secret = password ? { role: survey.role, password } : undefined;
  if (statements.length > 0 || secret)
    await apply(client, statements, { yes: options.yes, secret });
  else
    console.error(
      pending.length > 0
        ? "There is nothing more that this login can grant."
        : "The grants are up to date.",
    );
  // This comes before the proof, so that no failure there can lose the password.
  const url = readerUrl(options, survey.login, password ?? PLACEHOLDER);
  console.log(clientConfig(url, connection.ssh));

  const waiting = new Set(pending.map(({ owner }) => owner.name));
  const tables = survey.objects.filter(
    ({ kind, isWanted, oid, owner }) =>
      kind === "TABLE" && isWanted && !waiting.has(owner) && (hiding?.cleared.has(oid) ?? true),
  );
  const reader = password ? readConnectionString(url, { ssh: connection.ssh }) : undefined;
  const verdicts = [
    await prove(client, { name: role, quoted: survey.role }, tables, reader),
    hiding ? await proveHidden(call, role, hiding) : { notes: [], faults: [] },
    { notes: remarks(run, Boolean(hiding), needsPassword), faults: pending.map(handOver) },
  ];
  return {
    notes: verdicts.flatMap(({ notes }) => notes),
    faults: verdicts.flatMap(({ faults }) => faults),
  };
}

/** @param {Run} run */
function isToHide({ options: { hidePersonal, hide, keep }, survey, record }) {
  if (hidePersonal || record.hides) return true;
  if (hide.length + keep.length > 0)
    throw new Failure("--hide and --keep correct --hide-personal, so add that.", 2);
  const narrowed = survey.objects.filter(
    ({ isWanted, isGranted, grantedColumns }) =>
      isWanted && !isGranted && grantedColumns.length > 0,
  );
  if (narrowed.length === 0) return false;
  throw new Failure(
    `Nothing was changed. ${visible(survey.role)} has been held to some columns of ${listed(narrowed.map(({ name }) => name))}, and this would open the others. ` +
      "Pass --hide-personal to keep them hidden, or --remove to start again.",
  );
}

/**
 * @param {Run} run
 * @param {boolean} hides
 * @param {boolean} hasNewPassword
 */
function remarks({ survey: { objects, monitoring, existing }, record }, hides, hasNewPassword) {
  const leftOut = objects.filter(({ kind, isWanted }) => kind === "SCHEMA" && !isWanted);
  const monitors = monitoring.some(({ mayGrant, grantors }) => mayGrant || grantors.length > 0);
  const stillOpen = hides && !record.hides ? (existing?.otherDatabases ?? []) : [];
  return [
    leftOut.length > 0 &&
      `These schemas are not the application's, and were left out: ${listed(leftOut.map(({ name }) => name))}.`,
    hides && "It gets no monitoring, since other logins' queries hold personal data too.",
    !hides &&
      !monitors &&
      "This login may not grant pg_monitor, so the role will not see other logins' activity.",
    stillOpen.length > 0 &&
      `It still reads everything in ${listed(stillOpen.map(({ name }) => name))}. Run setup there too.`,
    !hasNewPassword &&
      `Its password is unchanged. Put that in place of ${PLACEHOLDER} in the config, or pass --new-password.`,
  ].filter((remark) => remark !== false);
}

/**
 * @param {Run} run
 * @returns {Promise<Verdict>}
 */
async function remove({ options, client, survey, record }) {
  const { existing } = survey;
  const role = visible(survey.role);
  if (!existing)
    return { notes: [`There is no role ${role}, and so nothing to remove.`], faults: [] };
  const { statements, pending } = planRemoval(
    survey,
    existing,
    withChoices(record, survey.database),
  );
  const faults = pending.map(handOver);
  if (options.print) console.log(script(statements, []));
  if (options.print || statements.length === 0) return { notes: [], faults };

  await apply(client, statements, { yes: options.yes });
  const others = listed(existing.otherDatabases.map(({ name }) => name));
  if (pending.length > 0)
    return { notes: [`${role} stays until its last grant is revoked.`], faults };
  const note = others
    ? `${role} has no grant left here. It stays, with its password, for ${others}.`
    : `${role} is removed.`;
  return { notes: [note], faults };
}

/** @param {import("./grants.mjs").Share} share */
function handOver({ owner, statements }) {
  const name = visible(owner.name);
  return `This login cannot act for ${name}. Have ${name} run the following, and then run setup again:\n${statements.join("\n")}`;
}
