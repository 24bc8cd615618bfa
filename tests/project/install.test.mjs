// Each way to install the command ends with an answer from the demo.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { MANIFEST } from "../../scripts/cli/options.mjs";
import { ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { startCommand } from "../worker/harness/command.mjs";
import { environmentOfCopies, GIT_URL } from "./copies.mjs";

const COPY_ENV = environmentOfCopies("release");
const QUERY = "SELECT count(*) > 0 AS any FROM orders";

/** Installs `source` in a new project, and runs its command with nothing but Node on the path. */
async function assertServes(t, source) {
  const cwd = temporaryDirectory("install");
  const env = { ...process.env, ...COPY_ENV };
  execFileSync("npm", ["install", "--no-audit", "--no-fund", source], {
    cwd,
    env,
    stdio: ["ignore", 2, 2],
  });
  for (const name of Object.keys(MANIFEST.devDependencies)) {
    assert.ok(!existsSync(join(cwd, "node_modules", name)), name);
  }
  const PATH = temporaryDirectory("path");
  // The Node that started npm may be older than the one that the tests need.
  symlinkSync(process.env.npm_node_execpath ?? process.execPath, join(PATH, "node"));
  const server = startCommand(
    t,
    ["--demo"],
    { PATH },
    join(cwd, "node_modules", ".bin", MANIFEST.name),
  );
  assert.deepEqual(await server.rows(QUERY), [{ any: true }]);
  assert.equal(await server.finish(), 0);
}

test("the package runs with Node alone", async (t) => {
  const directory = temporaryDirectory("pack");
  const packed = execFileSync("npm", ["pack", "--json", "--pack-destination", directory], {
    cwd: ROOT,
  });
  await assertServes(t, join(directory, JSON.parse(packed)[0].filename));
});

test("an install from a git URL builds it", (t) => assertServes(t, `git+${GIT_URL}`));
