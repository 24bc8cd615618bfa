// The openNTL tools and resource, in the built Worker.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { quietPort } from "../../../scripts/lib/ports.mjs";
import { startCommand } from "../../../tests/worker/harness/command.mjs";
import {
  changeUrl,
  createDatabase,
  needs,
  POSTGRES,
} from "../../../tests/worker/harness/database.mjs";
import { eventually, startServer, toolName } from "../../../tests/worker/harness/server.mjs";

const demo = readFileSync(new URL("demo.sql", import.meta.url), "utf8").replaceAll(
  "{schema}",
  "ntl",
);

test("an admin creates the schema, and a reader inspects the node", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const reader = await startServer(t, database.url);
  const admin = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });

  const missing = await reader.call("get_node_status");
  assert.ok(missing.isError && missing.text.includes("ALLOW_WRITES=true"), missing.text);
  assert.ok(!missing.text.includes(toolName("init_schema")), missing.text);
  const { tools } = await reader.rpc("tools/list");
  assert.ok(!tools.some((tool) => tool.name === toolName("init_schema")));

  assert.equal((await admin.json("init_schema", { confirm: true })).tables.length, 9);
  await database.sql(demo);

  assert.equal((await reader.json("get_node_status")).synapses.eligible, 5);
  const { synapses } = await reader.json("list_synapses", { signal_type: "Query" });
  assert.deepEqual([synapses[0].weight, synapses[0].affinity_share], [0.64, 1]);
  const health = await reader.json("get_learning_health");
  assert.deepEqual(
    [health.sampled, health.outcomes.signature_failure, health.healthy],
    [1000, 2, false],
  );
  assert.equal((await reader.json("list_journal", { outcome: "pending" })).count, 4);
  assert.match((await reader.call("search_docs", { query: "maximum signal size" })).text, /1 MiB/);
});

test(
  "psql runs the resource as it is, and it spares a newer schema",
  needs(POSTGRES),
  async (t) => {
    const database = await createDatabase(t, POSTGRES);
    const server = await startServer(t, database.url, { vars: { NTL_SCHEMA: "Node$$1" } });
    const { contents } = await server.rpc("resources/read", { uri: "ntl://schema/postgres" });
    const psql = () => {
      const run = spawnSync("psql", ["-Xq", database.url], {
        input: contents[0].text,
        encoding: "utf8",
      });
      assert.ifError(run.error);
      return run.stderr;
    };
    const tables = () =>
      database.sql(
        "SELECT schemaname, count(*)::int FROM pg_tables WHERE tableowner = user GROUP BY 1",
      );

    assert.doesNotMatch(psql() + psql(), /ERROR/);
    assert.deepEqual(await tables(), [{ schemaname: "Node$$1", count: 9 }]);

    await database.sql(
      'UPDATE "Node$$1".schema_version SET version = 2; DROP TABLE "Node$$1".meta',
    );
    assert.match(psql(), /newer than version 1/);
    assert.deepEqual(await tables(), [{ schemaname: "Node$$1", count: 8 }]);
    assert.deepEqual(await database.sql('SELECT version FROM "Node$$1".schema_version'), [
      { version: 2 },
    ]);
  },
);

test("the command lists the tools only where they can work", needs(POSTGRES), async (t) => {
  const [plain, node] = [await createDatabase(t, POSTGRES), await createDatabase(t, POSTGRES)];
  async function lists(command) {
    const id = randomUUID();
    command.send({ id, method: "tools/list" });
    const names = (await command.replyTo(id)).result.tools.map(({ name }) => name);
    assert.ok(names.includes(toolName("execute_sql")));
    const ours = ["get_node_status", "list_synapses", "search_docs"];
    const [first, ...others] = ours.map((name) => names.includes(toolName(name)));
    assert.deepEqual(others, [first, first]);
    return first;
  }
  const both = startCommand(t, [`plain=${plain.url}`, `node=${node.url}`]);
  // On a busy machine, a database may at first be too slow to count as answering.
  const assertLeavesOut = (command) =>
    eventually(async () => assert.equal(await lists(command), false), 60_000);
  await assertLeavesOut(both);
  assert.ok(!(await both.call("search_docs", { query: "signal" })).isError);
  assert.equal(await lists(startCommand(t, [plain.url], { TOOL_GROUPS: "all" })), true);

  const admin = startCommand(t, [node.url, "--admin"]);
  assert.equal(await lists(admin), true);
  await admin.call("init_schema", { confirm: true });
  assert.equal(await lists(both), true);
  await assertLeavesOut(startCommand(t, [node.url], { NTL_SCHEMA: "other" }));

  const down = changeUrl(plain.url, { port: await quietPort() });
  assert.equal(await lists(startCommand(t, [`plain=${plain.url}`, `down=${down}`])), true);
});
