// The official MCP conformance suite: every server scenario of both eras.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { PACKAGE_BIN, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { LOOPBACK, listen } from "../../scripts/lib/ports.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const EXPECTED_FAILURES = join(import.meta.dirname, "conformance-expected-failures.yml");

/** The suite cannot send a token. This adds it, and keeps Host and Origin as they are. */
async function withToken(t, { url, token }) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  t.after(() => proxy.close());
  return `http://${LOOPBACK}:${await listen(proxy)}/mcp`;
}

for (const revision of ["2025-11-25", "2026-07-28"]) {
  test(`conformance with ${revision}`, needs(POSTGRES), async (t) => {
    const database = await createDatabase(t, POSTGRES);
    const url = await withToken(t, await startServer(t, database.url));
    const { stdout } = await promisify(execFile)(
      join(PACKAGE_BIN, "conformance"),
      [
        ...["server", "--url", url, "--suite", "all", "--spec-version", revision],
        ...["--expected-failures", EXPECTED_FAILURES],
      ],
      { cwd: temporaryDirectory("conformance") },
    ).catch((error) => assert.fail(`${error.stdout.slice(-6000)}${error.stderr}`));
    assert.match(stdout, /tools-list: [1-9]\d* passed, 0 failed/);
  });
}
