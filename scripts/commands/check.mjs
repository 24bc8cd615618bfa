import * as sql from "../check/database.mjs";
import { discovery } from "../check/discovery.mjs";
import { Endpoint, LEGACY, MODERN, Problem, readToken, readUrl } from "../check/endpoint.mjs";
import { history } from "../check/history.mjs";
import * as pooler from "../check/pooler.mjs";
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
   * @param {string} [database] Which of several it is about.
   */
  async function report(title, run, database) {
    const verdict = await run().catch((error) => {
      if (!(error instanceof Problem)) throw error;
      problems++;
      return { status: "FAIL", text: error.message };
    });
    const { status, text } =
      typeof verdict === "string" ? { status: "ok", text: verdict } : verdict;
    const lead = `${status.padEnd(6)}${title.padEnd(TITLE_WIDTH)}`;
    // The server's own errors begin by naming it.
    const said = database
      ? `${database}: ${text.replace(`Database: ${database}`, "").trim()}`
      : text;
    console.log(lead + endpoint.printable(said).replaceAll("\n", `\n${" ".repeat(lead.length)}`));
    return status === "ok";
  }

  /**
   * @param {sql.Tool[]} tools
   * @param {string} [name]
   */
  async function checkHistory(tools, name) {
    const tool = tools.find((one) => one.name.endsWith("get_activity"));
    if (tool) await report("History", () => history(endpoint, tool, name), name);
  }

  /** @param {sql.Database} database */
  async function checkDatabase(database) {
    const { name } = database;
    if (name) console.log();
    if (!(await report("Database", () => sql.connection(database), name))) return;
    await report("Login", () => sql.login(database), name);
    await report("Writes", () => sql.writes(database), name);
    await report("Fresh reads", () => sql.freshness(database), name);
    await report("Isolation", () => sql.isolation(database), name);
    await report("1,000 rows", () => sql.manyRows(database), name);
    await report("Latency", () => sql.latency(database), name);
    await report("Parse", () => pooler.parseAlone(database), name);
    await report("Describe", () => pooler.describeAlone(database), name);
    await report("Enum", () => pooler.customTypes(database), name);
    await report("Hang-up", () => pooler.hangUp(database), name);
    await checkHistory(tools, name);
  }

  /** @param {sql.Tool[]} tools */
  async function checkDatabases(tools) {
    const tool = tools.find(({ name }) => name.endsWith("execute_sql"));
    const names = tools.find(({ inputSchema }) => inputSchema?.properties?.database)?.inputSchema
      ?.properties?.database?.enum ?? [undefined];
    if (tool) {
      for (const name of names) await checkDatabase({ endpoint, tool, name, expectsWrites });
      return;
    }
    const reason = tools.some(({ name }) => name.endsWith("query_data"))
      ? "This is a scoped deployment, whose queries may read only a tenant's views."
      : "TOOL_GROUPS or ?groups= leaves out the sql group.";
    const text = `${reason} The checks that run SQL were not made.`;
    await report("Database", async () => ({ status: "skip", text }));
    for (const name of names) await checkHistory(tools, name);
  }

  /** @type {sql.Tool[]} */
  let tools = [];
  const isAccepted = await report("Token", async () => {
    ({ tools = [] } = await endpoint.request("tools/list"));
    return "It is accepted.";
  });
  if (isAccepted) {
    await report("Token strength", () => protocol.strength(endpoint));
    await report("Strangers", () => protocol.strangers(endpoint));
    await report("Origin", () => protocol.hostedClients(endpoint));
    await report("Sign-in", () => discovery(endpoint));
    await report(`MCP ${LEGACY}`, () => protocol.legacyEra(endpoint));
    await report(`MCP ${MODERN}`, () => protocol.modernEra(endpoint));
    await checkDatabases(tools);
  } else if (endpoint.isChallenged) {
    // Where everyone signs in, there may be no token to give.
    await report("Origin", () => protocol.hostedClients(endpoint));
    await report("Sign-in", () => discovery(endpoint));
  }
  if (problems > 0) throw new Failure(`${problems} of the checks failed.`);
  console.log("\nNo check failed.");
}
