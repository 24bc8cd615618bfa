// The processor time of each listed tool's default call, on the demo's data.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { ROOT } from "../scripts/lib/paths.mjs";
import { demoFiles } from "../scripts/local/demo.mjs";
import { cpuClock } from "./lib/cpu-clock.mjs";
import { median, milliseconds, table } from "./lib/figures.mjs";
import { run, startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const FREE_PLAN_MS = 10;
const CALLS = 30;
const SCHEMA = "demo";

/**
 * A value for each required argument, by its name or by `tool.name`.
 * @type {Record<string, unknown>}
 */
const EXAMPLES = {
  query: "SELECT * FROM public.orders",
  from: "public.order_items",
  to: "public.customers",
  table: "public.orders",
  name: "example",
  confirm: true,
  sql: "CREATE TABLE IF NOT EXISTS public.example (id int)",
  text: "paid",
  "chart_query.query": "SELECT placed_at::date, count(*) FROM public.orders GROUP BY 1",
  "get_definition.name": "public.orders",
  "search_docs.query": "how does a signal propagate",
};

/** Tools that require one of several arguments, which their schema does not say. */
const ONE_OF = { [`${TOOL_PREFIX}explain_query`]: ["query"] };

/** @typedef {{name: string, inputSchema: {required?: string[]}}} Tool */

export default function cpu() {
  return withServers(async (keep) => {
    const database = await keep(startDatabase());
    for (const file of demoFiles()) {
      await run(
        database.url,
        readFileSync(join(ROOT, file), "utf8").replaceAll("{schema}", SCHEMA),
      );
    }
    await run(database.superuserUrl, "ANALYZE");
    const { url } = await keep(startPooler(database));

    /** @type {Map<string, string[]>} */
    const rows = new Map();
    for (const ALLOW_WRITES of ["false", "true"]) {
      const options = { hyperdrive: url, vars: { ALLOW_WRITES, NTL_SCHEMA: SCHEMA } };
      /** @type {Tool[]} */
      const tools = (await (await keep(startBareWorker(options))).rpc("tools/list")).result.tools;
      for (const tool of tools.filter(({ name }) => !rows.has(name))) {
        rows.set(tool.name, [`\`${tool.name}\``, ...(await measure(options, tool))]);
      }
    }
    return table(["Tool", "First call", `Median of the next ${CALLS}`], [...rows.values()]);
  });
}

/**
 * @param {import("./lib/workerd.mjs").WorkerOptions} options
 * @param {Tool} tool
 */
function measure(options, { name, inputSchema: { required = ONE_OF[name] ?? [] } }) {
  const example = (/** @type {string} */ argument) =>
    EXAMPLES[`${name.slice(TOOL_PREFIX.length)}.${argument}`] ?? EXAMPLES[argument];
  const args = Object.fromEntries(required.map((argument) => [argument, example(argument)]));
  return withServers(async (keep) => {
    const worker = await keep(startBareWorker(options));
    const clock = cpuClock();
    const samples = [];
    for (let before = await clock(); samples.length <= CALLS; ) {
      const { isError, text } = await worker.call(name, args);
      if (isError) throw new Failure(`${name}: ${text}`);
      const after = await clock();
      samples.push(after - before);
      before = after;
    }
    const [first = 0, ...later] = samples;
    const typical = median(later);
    return [milliseconds(first), milliseconds(typical) + (typical > FREE_PLAN_MS ? ", over" : "")];
  });
}
