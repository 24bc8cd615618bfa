// The official TypeScript clients, from connecting to reading rows.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Ajv2020 from "ajv/dist/2020.js";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { clientOf, SERVER_NAME, startServer, toolName } from "./harness/server.mjs";

const v1 = { Client, StreamableHTTPClientTransport };
const MODERN = "2026-07-28";
const CLIENTS = [
  ["version 1", v1, {}, "2025-11-25"],
  ["version 2, legacy", v2, {}, "2025-11-25"],
  ["version 2, negotiating", v2, { versionNegotiation: { mode: "auto" } }, MODERN],
  ["version 2, pinned", v2, { versionNegotiation: { mode: { pin: MODERN } } }, MODERN],
];
const setup = `
  CREATE TABLE birds (id int PRIMARY KEY, name text);
  INSERT INTO birds VALUES (1, 'kea'), (2, 'tūī')`;

async function connect(sdk, options, { url, token }) {
  const client = new sdk.Client({ name: "test", version: "1.0.0" }, options);
  const transport = new sdk.StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  });
  await client.connect(transport);
  return { client, transport };
}

for (const [title, sdk, options, revision] of CLIENTS) {
  test(`client ${title}`, needs(POSTGRES), async (t) => {
    const database = await createDatabase(t, POSTGRES, { setup });
    const server = await startServer(t, database.url);
    const { client, transport } = await connect(sdk, options, server);
    t.after(() => client.close());
    const call = (name, args) => client.callTool({ name: toolName(name), arguments: args });

    assert.equal(transport.protocolVersion, revision);
    assert.equal(client.getServerVersion().name, SERVER_NAME);
    assert.ok(client.getInstructions());

    const { tools } = await client.listTools();
    const listed = tools.find(({ name }) => name === toolName("execute_sql"));
    assert.equal(listed.annotations.readOnlyHint, true);

    const { prompts } = await client.listPrompts();
    assert.ok(prompts.some(({ name }) => name === "find_why_slow"));
    const prompt = await client.getPrompt({ name: "find_why_slow", arguments: { since: "14:00" } });
    assert.match(prompt.messages[0].content.text, /14:00\n```.*get_activity/s);

    const query = "SELECT id, name FROM birds WHERE id = $1";
    const markdown = await call("execute_sql", { query, params: [2] });
    assert.match(markdown.content[0].text, /\| ?2 ?\| ?tūī/);
    assert.equal(markdown.structuredContent, undefined);

    const json = await call("execute_sql", { query, params: [2], response_format: "json" });
    assert.deepEqual(json.structuredContent.rows, [{ id: 2, name: "tūī" }]);
    assert.deepEqual(JSON.parse(json.content[0].text), json.structuredContent);

    assert.match((await call("list_tables", {})).content[0].text, /birds/);

    const mistake = await call("execute_sql", { query: "SELECT wing FROM birds" });
    assert.equal(mistake.isError, true);
    assert.match(mistake.content[0].text, /42703[\s\S]*Position: character 8\b/);

    await assert.rejects(call("no_such_tool", {}), { code: -32602 });
    await assert.rejects(connect(sdk, options, { ...server, token: "wrong" }));
  });
}

test("tool schemas satisfy a strict JSON Schema 2020-12 validator", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });
  const { tools } = await server.rpc("tools/list");
  const ajv = new Ajv2020({ strict: true, allowUnionTypes: true });

  for (const { name, inputSchema, outputSchema } of tools) {
    for (const schema of [inputSchema, outputSchema].filter(Boolean)) {
      assert.equal(schema.type, "object", name);
      ajv.compile(schema);
      JSON.stringify(schema, (_key, node) => {
        if (node?.type === "array") assert.ok(node.items, `${name} has an array without items`);
        return node;
      });
    }
  }

  const { inputSchema } = tools.find(({ name }) => name === toolName("execute_sql"));
  assert.ok(ajv.validate(inputSchema, { query: "SELECT $1", params: ["a"], limit: 5 }));
  assert.ok(!ajv.validate(inputSchema, { limit: 5 }));
});

test("a prompt names only tools that its caller has", needs(POSTGRES), async (t) => {
  const { url, token } = await startServer(t, (await createDatabase(t, POSTGRES)).url);
  for (const groups of ["schema", "diagnostics", "sql,data,diagnostics"]) {
    const { rpc } = clientOf(`${url}?groups=${groups}`, token);
    const tools = (await rpc("tools/list")).tools.map(({ name }) => name);
    const { prompts } = await rpc("prompts/list");
    assert.ok(prompts.length > 0, groups);
    for (const { name } of prompts) {
      const { text } = (await rpc("prompts/get", { name })).messages[0].content;
      for (const tool of text.match(RegExp(toolName("\\w+"), "g")))
        assert.ok(tools.includes(tool), text);
    }
  }
});
