// Makes the reader, or brings it up to date.
import { randomBytes } from "node:crypto";
import { Failure } from "../../lib/failure.mjs";
import { readConnectionString } from "../connection-string.mjs";
import { apply, script } from "./apply.mjs";
import { clientConfig, PLACEHOLDER, readerUrl } from "./config.mjs";
import { EVERYTHING, onlyCleared } from "./grants.mjs";
import { chooseColumns, proveHidden } from "./personal.mjs";
import { handOver, monitoringFor, planReader } from "./plan.mjs";
import { prove } from "./proof.mjs";
import { withChoices } from "./record.mjs";
import { listed, visible } from "./text.mjs";

// These stand for the password, since a script that is shown may be copied and run.
const NO_PASSWORD = "-- Then give the role a password, as with \\password in psql.";
const A_PASSWORD = "-- Here ALTER ROLE gives it a random password, of which only a hash is sent.";

/** @typedef {import("./index.mjs").Run} Run */

/**
 * @param {Run} run
 * @returns {Promise<import("./index.mjs").Verdict>}
 */
export async function makeReader(run) {
  const { options, client, survey, record } = run;
  const hiding = isToHide(run) ? await chooseColumns(run) : undefined;
  const { statements, pending } = hiding
    ? planReader(survey, onlyCleared(hiding), withChoices(record, survey.database, hiding.choices))
    : planReader(survey, EVERYTHING, record);
  const needsPassword = !survey.existing || options.newPassword;
  const toDo = [...pending.map(handOver), ...(hiding?.faults ?? [])];
  if (options.print) {
    console.log(script(needsPassword ? [...statements, NO_PASSWORD] : statements));
    return { notes: hiding?.notes ?? [], faults: toDo };
  }

  const password = needsPassword ? randomBytes(24).toString("hex") : undefined;
  if (statements.length > 0 || password) {
    console.error(`${script(password ? [...statements, A_PASSWORD] : statements)}\n`);
    // The list comes last, so that it is on the screen when the question is.
    if (hiding) console.error(`${hiding.notes.join("\n")}\n`);
    await apply(run, statements, password);
  } else {
    console.error(
      toDo.length > 0 ? "This login has nothing more to grant." : "The grants are up to date.",
    );
  }
  // This comes before the proof, so that no failure there can lose the password.
  const { ssh } = options.connection;
  const url = readerUrl(options, survey.login, password ?? PLACEHOLDER);
  console.log(clientConfig(url, ssh));

  const waiting = new Set(pending.map(({ owner }) => owner.name));
  const tables = survey.objects
    .filter(({ kind, isWanted, owner }) => kind === "TABLE" && isWanted && !waiting.has(owner))
    .filter(({ oid }) => !hiding || hiding.cleared.has(oid));
  const role = { name: options.role, quoted: survey.role };
  const rights = await prove(
    client,
    role,
    tables,
    password ? readConnectionString(url, { ssh }) : undefined,
  );
  const hidden = hiding ? await proveHidden(run, hiding) : { notes: [], faults: [] };
  return {
    notes: [...rights.notes, ...hidden.notes, ...remarks(survey, !hiding, !password)],
    faults: [...rights.faults, ...hidden.faults, ...toDo],
  };
}

/** @param {Run} run */
function isToHide({ options: { hidePersonal, hide, keep }, survey, record }) {
  if (hidePersonal || record.hides) return true;
  if (hide.length + keep.length > 0) {
    throw new Failure("--hide and --keep correct --hide-personal, so add that.", 2);
  }
  const narrowed = survey.objects
    .filter(
      ({ isWanted, isGranted, grantedColumns }) =>
        isWanted && !isGranted && grantedColumns.length > 0,
    )
    .map(({ name }) => name);
  if (narrowed.length === 0) return false;
  throw new Failure(
    `Nothing was changed. ${visible(survey.role)} has been held to some columns of ${listed(narrowed)}, and this ` +
      "would open the others. Pass --hide-personal to keep them hidden, or --remove to start again.",
  );
}

/**
 * @param {Run["survey"]} survey
 * @param {boolean} shouldMonitor
 * @param {boolean} keptPassword
 */
function remarks(survey, shouldMonitor, keptPassword) {
  const leftOut = survey.objects
    .filter(({ kind, isWanted }) => kind === "SCHEMA" && !isWanted)
    .map(({ name }) => name);
  return [
    leftOut.length > 0 &&
      `These schemas are not the application's, and were left out: ${listed(leftOut)}.`,
    shouldMonitor &&
      !monitoringFor(survey) &&
      "This login may not grant pg_monitor, so the role will not see other logins' activity.",
    keptPassword &&
      `Its password is unchanged. Put that in place of ${PLACEHOLDER} in the config, or pass --new-password.`,
  ].filter((remark) => remark !== false);
}
