// Follows docs/template.md in a copy, with the code that the page shows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { npmStart } from "../worker/harness/start.mjs";
import { cloned, environmentOfCopies } from "./copies.mjs";

const COPY_ENV = environmentOfCopies("debug");

function followThePage(copy) {
  const path = (file) => join(copy, file);
  const edit = (file, pattern, replacement) => {
    const text = readFileSync(path(file), "utf8");
    assert.match(text, pattern);
    writeFileSync(path(file), text.replace(pattern, replacement));
  };
  const page = readFileSync(path("docs/template.md"), "utf8");

  for (const [, file] of page.match(/^1\. Delete.*\n2\. Delete.*/m)[0].matchAll(/`(.+?)`/g)) {
    rmSync(path(file), { recursive: true });
  }
  edit("src/tools/mod.rs", /mod ntl;/, "mod shop;");
  edit("src/tools/mod.rs", /ntl::GROUP,/, "shop::GROUP,");
  edit("src/identity.rs", /(SERVER_NAME: &str = )".*"/, '$1"acme-mcp"');
  edit("src/identity.rs", /(TOOL_PREFIX: &str = )".*"/, '$1"acme_"');
  writeFileSync(path("src/tools/shop.rs"), page.match(/```rust\n([^`]+)```/)[1]);
  appendFileSync(
    path("docs/tools.md"),
    `\n${page.match(/^ {4}###.*\n\n.*\n/m)[0].replace(/^ +/gm, "")}`,
  );
}

test("a copy without openNTL and with a tool of its own", async (t) => {
  const copy = cloned();
  followThePage(copy);

  await t.test("npm start serves the demo, and that tool under its own names", async (t) => {
    const demo = await npmStart(t, COPY_ENV, [], copy);
    assert.ok(demo.url, demo.output);
    const opening = await demo.rpc("initialize", { protocolVersion: "2025-11-25" });
    assert.equal(opening.serverInfo.name, "acme-mcp");
    assert.doesNotMatch(JSON.stringify([opening, await demo.rpc("tools/list")]), /\bntl_|openNTL/);

    const call = async (name, args) => {
      const params = { name, arguments: { ...args, response_format: "json" } };
      return (await demo.rpc("tools/call", params)).structuredContent;
    };
    const any = await call("acme_execute_sql", { query: "SELECT count(*) > 0 AS any FROM orders" });
    assert.deepEqual(any.rows, [{ any: true }]);
    const { orders } = await call("acme_oldest_orders", { status: "Paid" });
    const query = "SELECT min(placed_at) FROM orders WHERE status = 'paid'";
    assert.equal(orders[0].placed_at, (await call("acme_execute_sql", { query })).rows[0].min);
  });

  // All of its tests would take as long again as the project's own.
  await t.test("compiles its tests, and passes those that know every tool", () => {
    const args = [
      "test",
      "--",
      "native",
      "--test",
      "core",
      "--",
      "registry",
      "layers",
      "wording",
      "named_tools",
      "protocol",
    ];
    execFileSync("npm", args, {
      cwd: copy,
      env: { ...process.env, ...COPY_ENV },
      stdio: ["ignore", 2, 2],
    });
  });
});
