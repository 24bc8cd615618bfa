// Follows docs/slow-queries.md on the demo: makes each call on the page, and finds what it quotes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startPGlite } from "../../scripts/databases/pglite/server.mjs";
import { demoScripts } from "../../scripts/local/demo.mjs";
import { skip } from "../../scripts/local/skipping.mjs";
import { sql } from "./harness/database.mjs";
import { LOOKS, MINUTE, startHistory } from "./harness/history.mjs";
import { eventually, toolName } from "./harness/server.mjs";

const page = readFileSync(new URL("../../docs/slow-queries.md", import.meta.url), "utf8");
const CALL = RegExp(`^\`${toolName("")}(\\w+)\`\\n\\n\`\`\`json\\n(.+)\\n\`\`\`$`, "gm");
const TRACKING =
  "SELECT place, scanned_at FROM parcel_scans WHERE tracking_code = 'TRK104217' ORDER BY scanned_at;";

test("the page leads from the symptom to a fix that works", async (t) => {
  const { url, stop } = await startPGlite({ statementTimeoutMs: 120_000 });
  for (const script of Object.values(demoScripts())) await sql(url, script);
  const vars = { ALLOW_WRITES: "true", ALLOW_PRIVILEGED_LOGIN: "true", TIME_ZONE: "UTC" };
  const demo = await startHistory(t, url, { vars });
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

  const track = (times) => sql(url, TRACKING.repeat(times));
  async function trackFor(samples) {
    for (let sample = 0; sample < samples; sample++) {
      await track(40);
      await demo.sampleAfter();
    }
  }
  await sql(url, "CREATE INDEX parcel_scans_by_code ON parcel_scans (tracking_code)");
  await track(1000);
  const tomorrow = new Date(+demo.start + 24 * 60 * MINUTE).toISOString().slice(0, 10);
  await demo.sampleAfter((new Date(`${tomorrow}T13:45Z`) - (await skip(demo.url, 0))) / MINUTE);
  await trackFor(3);
  await sql(url, "DROP INDEX parcel_scans_by_code");
  await trackFor(2);

  const { regressions } = await next(
    "is slower since 14:05, when index public.parcel_scans_by_code was dropped",
    "a coincidence in time, not a proof",
  );
  assert.equal(regressions.length, 1, JSON.stringify(regressions));
  assert.ok(page.includes(`\`${regressions[0].query}\``));
  id = regressions[0].query_id;

  const looks = async () => (await sql(url, LOOKS.replace("FROM ", "FROM monitoring.")))[0].n;
  const [earlier, watching] = [await looks(), next()];
  await eventually(async () => assert.ok((await looks()) > earlier));
  // With the clock set back meanwhile, the watch outlasts the calls on any machine.
  await skip(demo.url, -10 * MINUTE);
  await track(300);
  await skip(demo.url, 10 * MINUTE);
  assert.deepEqual(
    (await watching).regressions.map(({ query_id }) => query_id),
    [id],
  );

  assert.equal((await next("Seq Scan")).generic, true);
  const before = await next("Rows Removed by Filter: 49995");
  assert.match(before.warnings.join(), /tracking_code/);

  await next("(tracking_code");
  await next();

  const after = await next("parcel_scans_tracking_code_scanned_at_idx");
  assert.deepEqual(after.warnings, []);
  assert.ok(blocks(before) > 200 && blocks(after) < 20);
  await demo.sampleAfter();
  await trackFor(1);
  await next("was slower until");
  assert.equal(calls.length, 0);
});
