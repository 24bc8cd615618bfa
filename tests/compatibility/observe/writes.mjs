// Approval of writes, and what becomes of a migration that is sent more than once.
import { sql } from "../../worker/harness/database.mjs";
import { toolName } from "../../worker/harness/server.mjs";
import { fieldsOf } from "./fields.mjs";
import { linesOf } from "./logs.mjs";
import { lists, ONE, SIGNING_SECRET, works } from "./probes.mjs";
import { modern, send } from "./routes.mjs";

const APPROVAL = { REQUIRE_APPROVAL: "true", SIGNING_SECRET };

const countUp = (name) => `PERFORM saved.count_up('${name}')`;

async function countOf({ superuser }, name) {
  const [row] = await sql(superuser, "SELECT n FROM tally WHERE name = $1", [name]);
  return row?.n ?? 0;
}

/** A call from a client that can show forms. With `form`, it is that form's acceptance. */
async function callWithForms(server, tool, args, form) {
  const request = modern("tools/call", { elicitation: { form: {} } });
  request.headers["Mcp-Name"] = toolName(tool);
  Object.assign(request.body.params, { name: toolName(tool), arguments: args });
  if (form) {
    const [key] = Object.keys(form.inputRequests);
    const inputResponses = { [key]: { action: "accept", content: { approve: true } } };
    Object.assign(request.body.params, { requestState: form.requestState, inputResponses });
  }
  return (await send(server, request)).body.result;
}

export const WRITES = {
  async REQUIRE_APPROVAL({ admin, urls }) {
    const server = await admin(APPROVAL);
    const write = { query: `DO $$ BEGIN ${countUp("approved")}; END $$` };
    const form = await callWithForms(server, "execute_sql", write);
    const runs = { asked: await countOf(urls, "approved") };
    for (const time of ["accepted", "acceptedAgain"]) {
      await callWithForms(server, "execute_sql", write, form);
      runs[time] = await countOf(urls, "approved");
    }
    const [asked, accepted] = await linesOf(server, "tool_call", 2);
    const signalling = { query: "SELECT 1 AS x, pg_cancel_backend(0)::int AS y" };
    return {
      form: fieldsOf([form]),
      runs,
      log: { asked: asked.outcome, approved: accepted.approved },
      readsWithoutForm: await works(server, "execute_sql", ONE),
      writesWithoutForm: await works(server, "execute_sql", write),
      chartSignalsWithoutForm: await works(server, "chart_query", signalling),
      listsExports: await lists(server, "export_query"),
    };
  },

  async "a migration's name, used again"({ admin, urls }) {
    const server = await admin();
    const migrate = (script) => works(server, "apply_migration", { name: "again", sql: script });
    const script = `DO $$ BEGIN ${countUp("again")}; END $$`;
    await migrate(script);
    const withSameSql = { works: await migrate(script), runs: await countOf(urls, "again") };
    const isTaken = await migrate(script.replace("END", "NULL; END"));
    return { withSameSql, withOtherSql: { works: isTaken, runs: await countOf(urls, "again") } };
  },

  async "a migration with a precondition of Liquibase's"({ admin }) {
    const script = `--liquibase formatted sql
--changeset ana:1
--precondition-sql-check expectedResult:0 SELECT count(*) FROM orders
SELECT 1;`;
    return { works: await works(await admin(), "apply_migration", { name: "if", sql: script }) };
  },

  async "a migration outside a transaction, sent twice at once"({ admin, urls }) {
    const server = await admin();
    const script = `DO $$ BEGIN PERFORM pg_sleep(2); ${countUp("overlap")}; COMMIT; END $$`;
    const args = { name: "overlap", sql: script, transaction: false };
    await Promise.all([1, 2].map(() => server.call("apply_migration", args)));
    return { runs: await countOf(urls, "overlap") };
  },
};
