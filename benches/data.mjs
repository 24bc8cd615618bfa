// What a profile costs as a table grows, and how a search keeps to its budget.
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, interleave, median, milliseconds, settled, table } from "./lib/figures.mjs";
import { run, startDatabase, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const SIZES = { small: 10_000, large: 10_000_000 };
const ROUNDS = { warmUp: 4, rounds: 30 };

/** @param {[string, number]} size */
const create = ([name, rows]) => `
  CREATE UNLOGGED TABLE ${name} WITH (autovacuum_enabled = off) AS
  SELECT n AS id, n % 1000 AS customer, (ARRAY['placed', 'paid', 'On-Hold'])[1 + n % 3] AS status,
         date '2020-01-01' + n % 2000 AS placed, n % 5 = 0 AS is_gift, 'ref-' || n AS reference
  FROM (SELECT generate_series(1, ${rows}) AS n) numbers`;

export default function measure() {
  return withServers(async (keep) => {
    const { url } = await keep(startDatabase());
    for (const size of Object.entries(SIZES)) await run(url, create(size));
    const worker = await keep(startBareWorker({ hyperdrive: url }));

    /**
     * @param {string} tool
     * @param {Record<string, unknown>} args
     * @param {string} expected
     */
    const call = async (tool, args, expected) => {
      const reply = await worker.call(`${TOOL_PREFIX}${tool}`, args);
      if (reply.isError || !reply.text.includes(expected)) throw new Error(reply.text);
      return reply;
    };
    /** @param {string} source */
    const profiles = async (source) => {
      /** @param {string} name */
      const of = (name) => settled(() => call("profile_table", { table: name }, source));
      const samples = await interleave({ small: of("small"), large: of("large") }, ROUNDS);
      const [small, large] = [median(samples.small), median(samples.large)];
      return [milliseconds(small), milliseconds(large), `${(large / small).toFixed(2)}×`];
    };

    const rows = [["Never analysed", ...(await profiles("from a sample"))]];
    await run(url, "ANALYZE small, large");
    rows.push(["Analysed", ...(await profiles("from pg_stats."))]);
    const search = await call("find_value", { text: "on hold" }, "|public.large|status|On-Hold|");
    return [
      table(
        ["Profile", ...Object.values(SIZES).map((size) => `${count(size)} rows`), "Ratio"],
        rows,
      ),
      `One search of both, with a budget of 5 s, took ${(search.ms / 1000).toFixed(2)} s and found the value in the large table.`,
    ].join("\n\n");
  });
}
