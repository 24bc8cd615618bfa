import * as sql from "../check/database.mjs";
import { Endpoint, LEGACY, MODERN, Problem, readToken, readUrl } from "../check/endpoint.mjs";
import * as protocol from "../check/protocol.mjs";
import { Failure, readFlags } from "../lib/failure.mjs";

const TITLE_WIDTH = 16;

/**
 * Tries a running deployment from outside, and says what to change.
 * @param {string[]} args Its URL, and `--admin` if it is meant to write.
 */
export default async function check(args) {
  const flags = args.filter((word) => word.startsWith("-"));
  const addresses = args.filter((word) => !flags.includes(word));
  const expectsWrites = readFlags(flags, ["admin"]).includes("admin");
  const url = readUrl(addresses.length === 1 ? addresses[0] : "");
  const endpoint = new Endpoint(url, readToken(process.env.MCP_AUTH_TOKEN));
  let problems = 0;

  /**
   * Prints one line, and returns whether the check passed.
   * @param {string} title
   * @param {() => Promise<sql.Verdict>} run
   */
  async function report(title, run) {
    const verdict = await run().catch((error) => {
      if (!(error instanceof Problem)) throw error;
      problems++;
      return { status: "FAIL", text: error.message };
    });
    const { status, text } =
      typeof verdict === "string" ? { status: "ok", text: verdict } : verdict;
    const lead = `${status.padEnd(6)}${title.padEnd(TITLE_WIDTH)}`;
    console.log(lead + endpoint.printable(text).replaceAll("\n", `\n${" ".repeat(lead.length)}`));
    return status === "ok";
  }

  async function checkDatabase() {
    /** @type {sql.Database["tool"] | undefined} */
    let tool;
    const connects = await report("Database", async () => {
      /** @type {{tools: sql.Database["tool"][]}} */
      const { tools } = await endpoint.request("tools/list");
      tool = tools.find(({ name }) => name.endsWith("execute_sql"));
      if (tool) return sql.connection({ endpoint, tool, expectsWrites });
      const reason = tools.some(({ name }) => name.endsWith("query_data"))
        ? "This is a scoped deployment, whose queries may read only a tenant's views."
        : "TOOL_GROUPS or ?groups= leaves out the sql group.";
      return { status: "skip", text: `${reason} The checks that run SQL were not made.` };
    });
    if (!connects || !tool) return;
    const database = { endpoint, tool, expectsWrites };
    await report("Login", () => sql.login(database));
    await report("Writes", () => sql.writes(database));
    await report("Fresh reads", () => sql.freshness(database));
    await report("Isolation", () => sql.isolation(database));
    await report("Latency", () => sql.latency(database));
  }

  if (await report("Token", () => protocol.token(endpoint))) {
    await report("Token strength", () => protocol.strength(endpoint));
    await report("Strangers", () => protocol.strangers(endpoint));
    await report(`MCP ${LEGACY}`, () => protocol.legacyEra(endpoint));
    await report(`MCP ${MODERN}`, () => protocol.modernEra(endpoint));
    await checkDatabase();
  }
  if (problems > 0) throw new Failure(`${problems} of the checks failed.`);
  console.log("\nNo check failed.");
}
