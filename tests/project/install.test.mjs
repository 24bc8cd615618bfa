import assert from "node:assert/strict";
import { test } from "node:test";
import { npmStart } from "../worker/harness/start.mjs";
import { COPY_ENV, cloned, unpacked } from "./copies.mjs";

for (const [source, copy] of Object.entries({ "git clone": cloned, "npm pack": unpacked })) {
  test(`npm start answers a query after ${source}`, async (t) => {
    const demo = await npmStart(t, COPY_ENV, [], copy());
    assert.ok(demo.url, demo.output);
    assert.deepEqual(await demo.rows("SELECT count(*) > 0 AS any FROM orders"), [{ any: true }]);
  });
}
