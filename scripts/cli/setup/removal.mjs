// Takes the reader's grants in one database away, and the reader itself with its last.
import { apply, script } from "./apply.mjs";
import { handOver, planRemoval } from "./plan.mjs";
import { withChoices } from "./record.mjs";
import { listed, visible } from "./text.mjs";

/**
 * @param {import("./index.mjs").Run} run
 * @returns {Promise<import("./index.mjs").Verdict>}
 */
export async function removeReader(run) {
  const { options, survey, record } = run;
  const { existing, database } = survey;
  const role = visible(survey.role);
  if (!existing) {
    return { notes: [`There is no role ${role}, and so nothing to remove.`], faults: [] };
  }
  const { statements, pending } = planRemoval(survey, existing, withChoices(record, database));
  const faults = pending.map(handOver);
  if (options.print) console.log(script(statements));
  if (options.print || statements.length === 0) return { notes: [], faults };

  console.error(`${script(statements)}\n`);
  await apply(run, statements);
  if (pending.length > 0) {
    return { notes: [`${role} stays until its last grant is revoked.`], faults };
  }
  const others = listed(existing.otherDatabases.map(({ name }) => name));
  const note = others
    ? `${role} has no grant left here. It stays, with its password, for ${others}.`
    : `${role} is removed.`;
  return { notes: [note], faults };
}
