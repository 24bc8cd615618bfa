// Approval of writes, through the official client.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { eventually, startServer, toolName } from "./harness/server.mjs";

const setup = "CREATE TABLE birds AS SELECT generate_series(1, 400) AS id; ANALYZE birds";
const vars = { ALLOW_WRITES: "true", REQUIRE_APPROVAL: "true", SIGNING_SECRET: randomUUID() };
const YES = { action: "accept", content: { approve: true } };

/** `user` answers forms. Without one, the client cannot show any. */
async function connect(t, { url, token }, user, mode = "auto") {
  const client = new Client(
    { name: "test", version: "1.0.0" },
    { versionNegotiation: { mode }, capabilities: user ? { elicitation: { form: {} } } : {} },
  );
  if (user) client.setRequestHandler("elicitation/create", ({ params }) => user(params));
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  t.after(() => client.close());
  return async (name, args) => {
    const { content, isError } = await client.callTool({ name: toolName(name), arguments: args });
    return { text: content[0].text, isError: isError === true };
  };
}

test("a write runs only once the user has accepted its form", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars });
  const count = async () => (await database.sql("SELECT count(*)::int FROM birds"))[0].count;
  const forms = [];
  let answer = { action: "decline" };
  const call = await connect(t, server, async ({ message }) => {
    forms.push({ message, birds: await count() });
    return answer;
  });

  assert.match((await call("execute_sql", { query: "SELECT count(*) FROM birds" })).text, /400/);
  assert.deepEqual(forms, []);

  const removal = { query: "DELETE FROM birds WHERE id > $1", params: [300] };
  const declined = await call("execute_sql", removal);
  assert.ok(declined.isError);
  assert.match(declined.text, /Not approved/);
  assert.equal(await count(), 400);

  answer = YES;
  assert.match((await call("execute_sql", removal)).text, /Rows affected: 100/);
  assert.equal(await count(), 300);
  assert.equal(forms[1].birds, 400);
  for (const part of [database.name, removal.query, '$1 = `"300"`', "about 100 rows"]) {
    assert.ok(forms[1].message.includes(part), `${part} in ${forms[1].message}`);
  }

  const sql = "ALTER TABLE birds ALTER id TYPE bigint";
  assert.equal((await call("apply_migration", { name: "widen", sql })).isError, false);
  assert.match(forms[2].message, /rewrit.*public\.birds|public\.birds.*rewrit/i);
  await eventually(() => assert.equal(server.events("tool_call").at(-1).approved, true));
  assert.ok(!server.logs.join("\n").includes(vars.SIGNING_SECRET));
});

test("a client that cannot ask can read, and gets a link to write", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars });
  for (const call of [await connect(t, server), await connect(t, server, () => YES, "legacy")]) {
    const refused = await call("execute_sql", { query: "TRUNCATE birds" });
    assert.ok(refused.isError);
    assert.match(refused.text, /waiting for approval.*\n.*\/approve\?link=/);
    assert.match((await call("execute_sql", { query: "SELECT count(*) FROM birds" })).text, /400/);
  }
});
