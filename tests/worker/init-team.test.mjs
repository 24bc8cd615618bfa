// `init` for a team, and the script that it writes, against a stand-in for wrangler.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { quietPort } from "../../scripts/lib/ports.mjs";
import { openAccount } from "./harness/account.mjs";
import { COMMAND, startCommand } from "./harness/command.mjs";
import { changeUrl, createDatabase, needs, POSTGRES, randomHex, sql } from "./harness/database.mjs";
import { clientOf, eventually, toolName } from "./harness/server.mjs";

async function createLogins(t) {
  const database = await createDatabase(t, POSTGRES, { setup: "CREATE TABLE notes (id int)" });
  const [username, secret] = [`${database.name}_reader`, randomHex()];
  const password = `p@ss/${secret}`;
  await sql(POSTGRES, `CREATE ROLE ${username} LOGIN PASSWORD '${password}'`);
  t.after(() => sql(POSTGRES, `DROP ROLE ${username}`));
  await database.sql(`GRANT SELECT ON notes TO ${username}`);
  const reader = changeUrl(database.url, { username, password: encodeURIComponent(password) });
  return { database, reader, secret, writer: database.url };
}

async function finished(command) {
  const code = await command.closed;
  return { code, said: [...command.output, ...command.log].join("\n").trim() };
}

async function createProject(t, options, env) {
  const folder = join(temporaryDirectory("init"), "our shop");
  const init = await finished(startCommand(t, ["init", folder, ...options], env));
  assert.equal(init.code, 0, init.said);
  const account = await openAccount(t);
  account.installIn(folder);
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const script = join(folder, JSON.parse(read("package.json")).scripts.deploy.split(" ")[1]);
  const deploy = (args = [], env = {}) =>
    finished(startCommand(t, [script, ...args], env, process.execPath));
  async function assertDeploys(args, env) {
    const { code, said } = await deploy(args, env);
    assert.equal(code, 0, said);
    assert.match(said, /No check failed\.$/);
    return said;
  }
  function edit(from, to) {
    const before = read("wrangler.toml");
    assert.notEqual(before.replace(from, to), before);
    writeFileSync(join(folder, "wrangler.toml"), before.replace(from, to));
    return () => writeFileSync(join(folder, "wrangler.toml"), before);
  }
  const serversOf = (person) => JSON.parse(read(`.secrets/clients/${person}.json`)).mcpServers;
  return { folder, account, init, read, deploy, assertDeploys, edit, serversOf };
}

const clientFor = ({ url, headers }) => clientOf(url, headers.Authorization.slice(7));
const statusOf = async (server) =>
  (await clientFor(server).post({ jsonrpc: "2.0", id: 1, method: "ping" })).status;

test("one script takes a team from nothing to a checked deployment", needs(POSTGRES), async (t) => {
  const { database, reader, secret, writer } = await createLogins(t);
  const project = await createProject(
    t,
    ["--people", "Ana, José Díaz", "--writers=ana", "--approvers=bo", "--sign-in", "--history"],
    { DATABASE_URL: `psql '${reader}'`, WRITER_DATABASE_URL: writer },
  );
  const { folder, account, serversOf } = project;
  account.hasRealDryRuns = true;
  const inGit = () => {
    const git = (...args) => String(execFileSync("git", args, { cwd: folder, stdio: "pipe" }));
    git("init");
    return git("ls-files", "--others", "--exclude-standard").trim().split("\n").map(project.read);
  };
  const before = inGit();
  const said = await project.assertDeploys();
  assert.equal(said.match(/No check failed/g).length, 2);
  const steps = ["hyperdrive create", "kv namespace create", "deploy"];
  assert.deepEqual(account.changes, [...steps, ...steps]);

  assert.deepEqual(readdirSync(join(folder, ".secrets/clients")), ["ana.json", "jose_diaz.json"]);
  assert.deepEqual(Object.keys(serversOf("jose_diaz")), ["postgres"]);
  const jose = clientFor(serversOf("jose_diaz").postgres);
  assert.deepEqual(await jose.rows("SELECT count(*)::int AS n FROM notes"), [{ n: 0 }]);
  await eventually(async () => {
    const { tools } = await jose.rpc("tools/list");
    assert.ok(tools.length > 5 && tools.every(({ name }) => name !== toolName("list_synapses")));
  }, 60_000);
  const admin = serversOf("ana")["postgres-admin"];
  assert.equal(await statusOf({ ...serversOf("ana").postgres, url: admin.url }), 401);
  const asked = await clientFor(admin).call("execute_sql", {
    query: "INSERT INTO notes VALUES (1)",
  });
  assert.match(asked.text, /\/approve/);
  assert.deepEqual(await database.sql("TABLE notes"), []);
  assert.ok((await fetch(new URL("/.well-known/oauth-authorization-server", admin.url))).ok);

  for (const { log } of account.workers.values()) assert.match(log.join(), /get_activity/);

  const held = () => [...account.workers.values()].flatMap((one) => Object.values(one.secrets));
  const tokens = held();
  const open = [project.init.said, said, ...before, ...inGit()].join();
  assert.equal(new Set(tokens).size, 7);
  for (const one of [...tokens, secret, database.password]) assert.ok(!open.includes(one));
  assert.equal(statSync(join(folder, ".secrets")).mode & 0o077, 0);
  assert.ok(!existsSync(join(folder, ".secrets/admin/HYPERDRIVE")));

  account.hasRealDryRuns = false;
  await project.assertDeploys();
  assert.deepEqual([account.changes.slice(6), held()], [["deploy", "deploy"], tokens]);
});

test("a run that was cut short is finished by the next", needs(POSTGRES), async (t) => {
  const { reader, secret } = await createLogins(t);
  const project = await createProject(t, [reader, "--people=ana,ben", "--sign-in"]);
  const { account } = project;
  for (const step of ["hyperdrive create", "kv namespace create", "deploy"]) {
    account.breaks = step;
    const { code, said } = await project.deploy();
    assert.deepEqual(
      [code, /connection was lost/.test(said), said.includes(secret)],
      [1, true, false],
    );
  }
  project.edit(', "token:ben"', "");
  assert.match(await project.assertDeploys(), /Revoked MCP_TOKEN_BEN/);
  assert.deepEqual([account.hyperdrives.length, account.namespaces.length], [1, 1]);
  assert.equal(await statusOf(project.serversOf("ana").postgres), 200);
});

test("people come and go, and a revoked token never returns", needs(POSTGRES), async (t) => {
  const { reader } = await createLogins(t);
  const project = await createProject(t, ["--url", reader, "--people", "ana,ben"]);
  const { account, serversOf } = project;
  await project.assertDeploys();
  const [ana, ben] = ["ana", "ben"].map((name) => serversOf(name).postgres);
  const [worker] = account.workers.values();

  delete worker.secrets.MCP_TOKEN_ANA;
  project.edit("token:ben", "token:cy");
  assert.match((await project.deploy()).said, /--new-token ana,cy$/);
  assert.match((await project.deploy(["--new-token", "dee"])).said, /First add "token:dee"/);
  assert.match(await project.assertDeploys(["--new-token", "Ana,cy"]), /Revoked MCP_TOKEN_BEN/);
  const cy = serversOf("cy").postgres;
  const servers = [ana, ben, serversOf("ana").postgres, cy];
  assert.deepEqual(await Promise.all(servers.map(statusOf)), [401, 401, 200, 200]);

  // A colleague's clone has no secrets, and changes none.
  rmSync(join(project.folder, ".secrets"), { recursive: true });
  assert.match((await project.deploy()).said, /deployed but not checked/);
  await project.assertDeploys([], { MCP_AUTH_TOKEN: worker.secrets.MCP_AUTH_TOKEN });
  assert.equal(await statusOf(cy), 200);
});

test("a misspelling fails before anything changes", needs(POSTGRES), async (t) => {
  const { reader, writer } = await createLogins(t);
  const options = [reader, "--writers=ana", `--writer-url=${writer}`, "--sign-in"];
  const { account, deploy, edit } = await createProject(t, options);
  const who = 'who = [ "token:ana" ]';
  for (const [from, to, expected, needsWrangler = false] of [
    ["REQUIRE_APPROVAL", "REQUIRE_APROVAL", /-admin would ignore REQUIRE_APROVAL/],
    ['APPROVAL = "true"', 'APPROVAL = "ture"', /REQUIRE_APPROVAL must be true or false/],
    ['"auto"', '"sql,shema"', /TOOL_GROUPS must list groups/],
    ["[[vars.ACCESS]]", "[[vars.ACCES]]", /would ignore ACCES\./],
    [who, `${who}\nreadonly = true`, /key `readonly`, is not one of/],
    [who, `${who}\nconnections = { default = "SUPPORT" }`, /SUPPORT, which is neither/],
    ["token:ana", "token:anna", /names anna, for whom/],
    ['"HYPERDRIVE"', '"HYPERDIVE"', /no HYPERDRIVE binding/],
    ['"OAUTH_KV"', '"OAUTH"', /would ignore OAUTH\./],
    ['"RATE_LIMITER"', '"RATELIMITER"', /would ignore RATELIMITER/],
    ['"CLOCK"', '"CLOK"', /would ignore CLOK/],
    ["[vars]", '[vars]\nMCP_AUTH_TOKEN = "x"', /Take MCP_AUTH_TOKEN out/],
    ["[env.admin.vars]", "[env.admn.vars]", /\[env\.admn\]/],
    ["[vars]", "[vars", /wrangler\.toml cannot be read/],
    ["[[vars.ACCESS]]", "[[var.ACCESS]]", /Unexpected fields.*"var"/, true],
  ]) {
    const undo = edit(from, to);
    account.hasRealDryRuns = needsWrangler;
    const { code, said } = await deploy();
    assert.match(said, expected);
    assert.deepEqual([code, account.changes], [1, []], to);
    undo();
  }
});

test("init refuses what could not work, and writes nothing", needs(POSTGRES), async (t) => {
  const { reader, secret, writer } = await createLogins(t);
  const folder = join(temporaryDirectory("init"), "shop");
  const writes = [reader, "--writers=ana", `--writer-url=${writer}`];
  for (const [options, expected] of [
    [[POSTGRES], /privileged.* setup URL/],
    [[changeUrl(reader, { password: `x${secret}` })], /does not work.*password/],
    [[changeUrl(reader, { search: "schema=sales" })], /ignore the URL's schema/],
    [["--people=ana"], /Give the reader's URL/],
    [[reader, "--people=ana ben"], /Put commas/],
    [[reader, "--people=Ána,ana"], /Two names come to ana/],
    [[reader, "--people=安娜"], /ASCII/],
    [["--people", reader], /not a URL/],
    [[reader, "--writers=ana"], /needs --writer-url/],
    [[reader, "--approvers=bo"], /Say who may write/],
    [[reader, "--writers=ana", `--writer-url=${reader}`], /different logins/],
    [[...writes, "--approvers=ana"], /their own write/],
    [[...writes, "--approvers=bo", "--no-approval"], /not both/],
    [[reader, "--signin"], /^Usage/],
  ]) {
    const { code, said } = await finished(startCommand(t, ["init", folder, ...options]));
    assert.match(said, expected);
    assert.deepEqual([code > 0, said.includes(secret), existsSync(folder)], [true, false, false]);
  }
  const closed = changeUrl(reader, { port: await quietPort() });
  const { code, said } = await finished(startCommand(t, ["init", folder, closed]));
  assert.deepEqual([code, /could not be tried/.test(said)], [0, true]);
});

// `script` gives the command a terminal. Its options differ on macOS.
const WITH_TERMINAL = needs(process.platform === "linux" && POSTGRES);

test("in a terminal init asks, and shows no URL", WITH_TERMINAL, async (t) => {
  const { database, reader, secret, writer } = await createLogins(t);
  const folder = join(temporaryDirectory("init"), "shop");
  const args = ["-qec", '"$COMMAND" init "$FOLDER"', "/dev/null"];
  const { child, closed } = startCommand(t, args, { COMMAND, FOLDER: folder }, "script");
  let screen = "";
  child.stdout.on("data", (chunk) => {
    screen += chunk;
  });
  for (const [question, answer] of [
    [/reader's URL:/, "mysql://a:b@c/d"],
    [/must look like.*reader's URL:/s, reader],
    [/Who may read/, "Ana, Ben"],
    [/Who may also write/, "ana"],
    [/writers' URL/, writer],
    [/approve each write/, ""],
    [/Who approves/, "ana"],
    [/their own write.*Who approves/s, "ben"],
    [/sign-in/, "Yes"],
    [/history/, "n"],
  ]) {
    await eventually(() => assert.match(screen, question), 60_000);
    child.stdin.write(`${answer}\r`);
  }
  assert.equal(await closed, 0, screen);
  assert.ok(!screen.includes(secret) && !screen.includes(database.password));
  const written = readFileSync(join(folder, "wrangler.toml"), "utf8");
  assert.match(written, /"token:ana", "token:ben".*OAUTH_KV.*APPROVERS = "ben"/s);
  assert.doesNotMatch(written, /HISTORY/);
});
