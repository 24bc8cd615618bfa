// Whoever signed in to a release stays signed in to the current build.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { createDatabase, needs, POSTGRES } from "../worker/harness/database.mjs";
import { clientOf } from "../worker/harness/server.mjs";
import { restoreSignIn } from "./observe/sign-ins.mjs";
import { RELEASES, recording, releasePath } from "./releases.mjs";

const FILE = "sign-in.json";
const WHO = "SELECT current_setting('application_name') AS who";

for (const release of RELEASES.filter((each) => existsSync(releasePath(each, FILE)))) {
  test(`a sign-in to ${release} still works, and is refreshed`, needs(POSTGRES), async (t) => {
    const saved = recording(release, FILE);
    const { url } = await createDatabase(t, POSTGRES);
    const server = await restoreSignIn(t, { urls: { reader: url } }, saved);
    const assertIsAna = async ({ access_token }) =>
      assert.deepEqual(await clientOf(server.url, access_token).rows(WHO), [
        { who: "mcp:token:ana" },
      ]);

    await assertIsAna(saved.tokens);
    const refreshed = await fetch(new URL("/oauth/token", server.url), {
      method: "POST",
      body: new URLSearchParams({
        grant_type: "refresh_token",
        refresh_token: saved.tokens.refresh_token,
        client_id: saved.client.client_id,
      }),
    });
    assert.equal(refreshed.status, 200);
    await assertIsAna(await refreshed.json());
  });
}
