// The samples that the Durable Object takes by itself, in a deployment and under the command.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { SKIPPING_ENTRY, skip } from "../../scripts/local/skipping.mjs";
import { startCommand } from "./harness/command.mjs";
import { BY_ID, MINUTE, rowOf, startShop } from "./harness/history.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const vars = { HISTORY_INTERVAL_S: "1" };

test("sampling starts with the first call, outlasts an outage, and ends when it is turned off", async (t) => {
  const shop = await startShop(t);
  const server = await startServer(t, shop.url, { vars });
  const outcomes = () => server.events("background_call").map(({ outcome }) => outcome);
  await server.rows("SELECT 1");
  await sleep(1500);
  assert.deepEqual(outcomes(), []);

  await server.json("get_activity");
  await eventually(() => assert.ok(outcomes().length >= 2), 60_000);
  assert.equal(server.events("background_call")[0].caller, "operator");
  await shop.shutDown();
  await eventually(() => assert.notEqual(outcomes().at(-1), "ok"), 60_000);
  await shop.start();
  await eventually(() => assert.equal(outcomes().at(-1), "ok"), 60_000);
  const { changes } = await server.json("get_activity", { since: "1h" });
  assert.deepEqual(
    changes.map(({ kind }) => kind),
    ["restart"],
  );

  await server.worker.reload({ vars: { ...server.vars, HISTORY_INTERVAL_S: "" } });
  const connections = "SELECT sessions::int AS n FROM pg_stat_database WHERE datname = 'postgres'";
  await eventually(async () => {
    const [before] = await shop.run(connections);
    await sleep(2500);
    assert.deepEqual(await shop.run(connections), [{ n: before.n + 1 }]);
  });
});

test("a history is removed 14 days after its last sample", async (t) => {
  const [shop, state] = [await startShop(t), temporaryDirectory("history")];
  const server = await startServer(t, shop.url, { vars, state, entry: SKIPPING_ENTRY });
  function storedValues() {
    const files = globSync(`${state}/**/*.sqlite`).filter((file) => !file.includes("metadata"));
    const store = new DatabaseSync(files[0], { readOnly: true });
    const { n } = store.prepare("SELECT count(*) AS n FROM shelved_1").get();
    store.close();
    return n;
  }
  await skip(server.url, -16 * 24 * 60 * MINUTE);
  await server.json("get_activity", { since: "1h" });
  assert.ok(storedValues() > 0);
  await server.worker.reload({
    entry: undefined,
    vars: { ...server.vars, HISTORY_INTERVAL_S: "" },
  });
  await eventually(() => assert.equal(storedValues(), 0), 60_000);
});

test("the command samples from its start, and keeps its history between runs", async (t) => {
  const shop = await startShop(t);
  const env = { ...vars, XDG_STATE_HOME: temporaryDirectory("history") };
  const samplesOf = ({ log }) => log.filter((line) => /background_call.*"ok"/.test(line)).length;
  async function twoMoreSamples(command) {
    const before = samplesOf(command);
    await eventually(
      () => assert.ok(samplesOf(command) >= before + 2, command.log.join("\n")),
      120_000,
    );
  }
  const first = startCommand(t, [shop.url], env);
  await twoMoreSamples(first);
  await shop.repeat(12, BY_ID);
  await twoMoreSamples(first);
  await first.finish();

  await shop.run("DROP INDEX orders_customer");
  const second = startCommand(t, [shop.url], env);
  await twoMoreSamples(second);
  const { structuredContent: result } = await second.call("get_activity", {
    since: "1h",
    response_format: "json",
  });
  assert.equal(rowOf(result.slowest_statements, BY_ID).calls, "12");
  assert.deepEqual(
    result.changes.map(({ kind }) => kind),
    ["index_dropped"],
  );
});

test("the live check starts the sampling, and fails without the binding", async (t) => {
  const shop = await startShop(t);
  async function check(server) {
    const command = startCommand(t, ["check", `${server.url}?groups=diagnostics`], {
      MCP_AUTH_TOKEN: server.token,
    });
    return [await command.closed, command.output.find((line) => line.includes("History"))];
  }
  const server = await startServer(t, shop.url, { vars });
  const [code, line] = await check(server);
  assert.match(`${code} ${line}`, /^0 ok +History +It is on/);
  await eventually(() => assert.ok(server.events("background_call").length > 0), 60_000);
  const unbound = await startServer(t, shop.url, { vars, clock: false });
  assert.match((await check(unbound)).join(" "), /^1 FAIL +History .*CLOCK/);
});

test("after setup, the server's own statements are still left out", async (t) => {
  const shop = await startShop(t);
  const made = startCommand(t, ["setup", shop.superuserUrl, "--yes"]);
  assert.equal(await made.closed, 0, made.log.join("\n"));
  const { DATABASE_URL } = JSON.parse(made.output.join("")).mcpServers.postgres.env;
  const server = await startServer(t, DATABASE_URL);
  const result = await server.json("get_activity", { sample_seconds: 1 });
  assert.deepEqual(result.slowest_statements, []);
});
