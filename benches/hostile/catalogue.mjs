// Objects that are far larger than any that people write.
import { count } from "../lib/figures.mjs";
import { calling } from "../lib/hostile.mjs";

/** @param {number} megabytes */
const longFunction = (megabytes) =>
  `DO $$ BEGIN EXECUTE format('CREATE FUNCTION f() RETURNS int LANGUAGE sql AS %L',
     'SELECT 1 -- ' || repeat('a comment ', ${megabytes * 1e5})); END $$`;

/**
 * @param {string} name
 * @param {number} labels
 */
const longEnum = (name, labels) =>
  `DO $$ BEGIN EXECUTE format('CREATE TYPE ${name} AS ENUM (%s)',
     (SELECT string_agg(quote_literal('label number ' || n), ', ') FROM generate_series(1, ${labels}) n)); END $$`;

/** @param {string} parameters */
const savedFunctions = (parameters) =>
  `CREATE SCHEMA saved; DO $$ BEGIN FOR n IN 1..500 LOOP
     EXECUTE format('CREATE FUNCTION saved.f%s(${parameters}) RETURNS int STABLE RETURN 1', n);
   END LOOP; END $$`;

/** @type {import("../lib/hostile.mjs").Input["send"]} */
async function listingSavedTools(worker) {
  const { result } = await worker.rpc("tools/list", {});
  const saved = result.tools.filter((/** @type {{name: string}} */ { name }) => /f\d+$/.test(name));
  return { text: `${saved.length} saved tools`, isError: false };
}

const vars = { SAVED_TOOLS_SCHEMA: "saved" };

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) => ({
    work: `The definition of a function of ${15 * times} MB`,
    setup: [longFunction(15 * times)],
    send: calling("get_definition", { name: "f" }),
    answer: /the limit is 2 MB/,
  }),
  (times) => ({
    work: `The definition of a function of 1.9 MB, ${times} at once`,
    setup: [longFunction(1.9)],
    calls: times,
    send: calling("get_definition", { name: "f" }),
    answer: /Pass offset/,
  }),
  (times) => ({
    work: `Listing 500 saved functions that take an enum of ${count(5000 * times)} labels`,
    setup: [longEnum("long", 5000 * times), savedFunctions("choice long")],
    vars,
    send: listingSavedTools,
    answer: /^500 saved tools$/,
  }),
  (times) => ({
    work: `Listing 500 saved functions that each take ${2 * times} enums of 100 labels`,
    setup: [
      longEnum("short", 100),
      savedFunctions(Array.from({ length: 2 * times }, (_, n) => `choice_${n} short`).join()),
    ],
    vars,
    send: listingSavedTools,
    answer: /^(500|4\d\d) saved tools$/,
  }),
];
