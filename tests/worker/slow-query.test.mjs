// Follows docs/slow-queries.md on the demo: makes each call on the page, and finds what it quotes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startPGlite } from "../../scripts/databases/pglite/server.mjs";
import { demoScripts } from "../../scripts/local/demo.mjs";
import { sql } from "./harness/database.mjs";
import { startServer, toolName } from "./harness/server.mjs";

const page = readFileSync(new URL("../../docs/slow-queries.md", import.meta.url), "utf8");
const CALL = RegExp(`^\`${toolName("")}(\\w+)\`\\n\\n\`\`\`json\\n(.+)\\n\`\`\`$`, "gm");

test("the page leads from the symptom to a fix that works", async (t) => {
  const { url, stop } = await startPGlite({ statementTimeoutMs: 120_000 });
  for (const script of Object.values(demoScripts())) await sql(url, script);
  const vars = { ALLOW_WRITES: "true", ALLOW_PRIVILEGED_LOGIN: "true" };
  const demo = await startServer(t, url, { vars });
  t.after(stop);
  const calls = [...page.matchAll(CALL)];
  let id = "";
  /** Makes the page's next call, whose reply must hold what the page quotes of it. */
  async function next(...quotes) {
    const [, tool, args] = calls.shift();
    const result = await demo.json(tool, JSON.parse(args.replace("THE ID", id)));
    for (const quote of quotes) {
      assert.ok(page.includes(`\`${quote}\``), `the page does not quote ${quote}`);
      assert.ok(JSON.stringify(result).includes(quote), `no ${quote} in ${JSON.stringify(result)}`);
    }
    return result;
  }
  const blocks = ({ buffers }) => buffers.shared_hit + buffers.shared_read;

  const { slowest_statements: slowest } = await next("Nothing is blocked");
  assert.equal(slowest.length, 3, JSON.stringify(slowest));
  const tracking = slowest.find(({ query }) => page.includes(`\`${query}\``));
  id = tracking.query_id;

  assert.equal((await next("Seq Scan")).generic, true);
  const before = await next("Rows Removed by Filter: 49995");
  assert.match(before.warnings.join(), /tracking_code/);

  await next("(tracking_code");
  await next();

  const after = await next("parcel_scans_tracking_code_scanned_at_idx");
  assert.deepEqual(after.warnings, []);
  assert.ok(blocks(before) > 200 && blocks(after) < 20);
  assert.equal(calls.length, 0);
});
