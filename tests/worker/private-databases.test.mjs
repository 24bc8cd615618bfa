// --ssh, through a real OpenSSH, and --password-command.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connectClient } from "../../scripts/cli/client.mjs";
import { readConnectionString } from "../../scripts/cli/connection-string.mjs";
import { certificate, certifiedBy } from "../../scripts/databases/certificates.mjs";
import { temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { quietPort } from "../../scripts/lib/ports.mjs";
import { COMMAND, startCommand } from "./harness/command.mjs";
import { changeUrl, createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";
import { untilAsleep } from "./harness/pooled.mjs";
import { eventually } from "./harness/server.mjs";
import { commandLines, SSHD, startSshd } from "./harness/sshd.mjs";

const WITH_SSH = needs(SSHD && POSTGRES && PROGRAMS);
const ONE = "SELECT 1 AS n";
const authority = certificate("authority");
const plainly = (url, parts) => changeUrl(url, { search: "sslmode=disable", ...parts });
const untilGone = (sshd) => eventually(() => assert.deepEqual(sshd.clients(), []), 60_000);

async function assertFails(command, expected, code = 1) {
  const exit = await command.closed;
  const lines = command.log.filter((line) => !line.startsWith("Warning"));
  assert.match(lines.join("\n"), expected);
  assert.deepEqual([exit, lines.length, command.output], [code, 1, []], lines.join("\n"));
  return lines[0];
}

test(
  "ssh jumps, carries a burst and a large result, and ends with the command",
  WITH_SSH,
  async (t) => {
    const { url } = await createDatabase(t, POSTGRES);
    // A Host for a person's own use may have any of these.
    const habits = `RequestTTY force\nRemoteCommand true\nLocalForward 127.0.0.1:${await quietPort()} 127.0.0.1:1
    ControlMaster auto\nControlPath FOLDER/master\nControlPersist 600`;
    const sshd = await startSshd(t, { hosts: `Host inner\nProxyJump bastion\n${habits}` });
    const command = startCommand(t, ["--ssh", "inner", plainly(url)], sshd.env);
    const [{ text }] = await command.rows("SELECT repeat('é', 5000) AS text");
    assert.equal(text, "é".repeat(5000));
    assert.ok(sshd.logins() >= 2);
    assert.ok(
      !(await command.call("execute_sql", { query: "SELECT repeat('x', 5000000)" })).isError,
    );
    assert.equal(await command.finish(), 0);
    await untilGone(sshd);

    const direct = startCommand(t, [`--ssh=bastion:${sshd.port}`, plainly(url)], sshd.env);
    const numbers = Array.from({ length: 20 }, (_, n) => n);
    const burst = numbers.map((n) => direct.rows(`SELECT ${n} AS n FROM pg_sleep(0.2)`));
    assert.deepEqual(
      await Promise.all(burst),
      numbers.map((n) => [{ n }]),
    );
    direct.start("SELECT pg_sleep(10)");
    await untilAsleep(url, 1);
    direct.child.kill("SIGKILL");
    await untilGone(sshd);
  },
);

test("ssh comes back after a drop, and a cancelled write is rolled back", WITH_SSH, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: "CREATE TABLE notes (id int)" });
  const sshd = await startSshd(t);
  const env = {
    ...sshd.env,
    STATEMENT_TIMEOUT_MS: "600000",
    XDG_STATE_HOME: temporaryDirectory("state"),
  };
  const start = (host) => startCommand(t, ["--admin", `--ssh ${host}`, plainly(database.url)], env);
  const command = start("bastion");
  const slowWrite = "INSERT INTO notes VALUES (0); SELECT pg_sleep(600)";
  const requestId = command.start(slowWrite);
  await untilAsleep(database.url, 1);
  command.send({ method: "notifications/cancelled", params: { requestId } });
  await untilAsleep(database.url, 0);

  const interrupted = command.rows(slowWrite);
  await untilAsleep(database.url, 1);
  sshd.state = "down";
  sshd.cut();
  assert.match(await interrupted, /connection/i);
  assert.match(await command.rows(ONE), /ssh to bastion: /);
  sshd.state = "up";
  assert.deepEqual(await command.rows("INSERT INTO notes VALUES (1) RETURNING id"), [{ id: 1 }]);
  sshd.cut();
  assert.deepEqual(await command.rows("TABLE notes"), [{ id: 1 }]);
  assert.deepEqual(await database.sql("TABLE notes"), [{ id: 1 }]);
  await command.finish();

  // The state's folder is the same in each run, and another behind another destination.
  const folders = () => readdirSync(join(env.XDG_STATE_HOME, readdirSync(env.XDG_STATE_HOME)[0]));
  for (const [host, count] of Object.entries({ bastion: 1, other: 2 })) {
    assert.equal(await start(host).finish(), 0);
    assert.equal(folders().length, count);
  }
});

test("an agent's key is used, and so is a master that is open", WITH_SSH, async (t) => {
  const { url } = await createDatabase(t, POSTGRES);
  const hosts = "Host keyless\nIdentityAgent SSH_AUTH_SOCK\nControlPath FOLDER/master";
  const sshd = await startSshd(t, { hosts });
  const path = (name) => join(sshd.folder, name);
  const env = { ...sshd.env, SSH_AUTH_SOCK: path("agent"), IDLE_CONNECTION_S: "0" };
  const untilMade = (name) => eventually(() => assert.ok(existsSync(path(name))), 60_000);
  startCommand(t, ["-D", "-a", path("agent")], env, "ssh-agent");
  await untilMade("agent");
  assert.equal(await startCommand(t, [path("user")], env, "ssh-add").closed, 0);
  const command = startCommand(t, ["--ssh", "keyless", plainly(url)], env);
  assert.deepEqual(await command.rows(ONE), [{ n: 1 }]);

  startCommand(t, ["-MN", "keyless"], env, path("ssh"));
  await untilMade("master");
  // From here on, no new login could succeed.
  writeFileSync(path("authorized"), "");
  for (const _ of [1, 2]) assert.deepEqual(await command.rows(ONE), [{ n: 1 }]);
});

test("behind ssh even localhost is remote, and has its own name checked", WITH_SSH, async (t) => {
  const sshd = await startSshd(t);
  const postgres = await startPostgresWithReader(t, certifiedBy("authority", "localhost"));
  await sql(
    postgres.superuserUrl,
    `CREATE ROLE auth_password LOGIN PASSWORD '${postgres.password}'`,
  );
  const through = (url) => startCommand(t, ["--ssh", "bastion", url], sshd.env);
  const at = (hostname, parts) => changeUrl(postgres.url, { hostname, search: "", ...parts });
  const search = `sslrootcert=${authority}`;
  const encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
  for (const url of [at("localhost"), at("localhost", { username: "auth_password", search })]) {
    assert.deepEqual(await through(url).rows(encrypted), [{ ssl: true }]);
  }
  await assertFails(through(at("127.0.0.1", { search })), /certificate is for another name/);
  await assertFails(through(at("localhost", { username: "auth_password" })), /sslrootcert/);
  const { url: withoutTls } = await createDatabase(t, POSTGRES);
  await assertFails(through(changeUrl(withoutTls, { search: "" })), /offers no TLS/);

  // The command's own client is held to the same.
  const { PATH } = process.env;
  process.env.PATH = sshd.env.PATH;
  t.after(() => Object.assign(process.env, { PATH }));
  await sql(postgres.superuserUrl, "CREATE ROLE auth_trust LOGIN");
  const connect = (parts) =>
    connectClient(readConnectionString(at("localhost", parts), { ssh: "bastion" }));
  for (const parts of [{}, { username: "auth_password", search }]) {
    const client = await connect(parts);
    assert.deepEqual((await client.query(encrypted)).rows, [{ ssl: true }]);
    await client.end();
  }
  await assert.rejects(connect({ username: "auth_password" }), /asks for the password itself/);
  await assert.rejects(connect({ username: "auth_trust" }), /asks for no password/);
  await assert.rejects(connect({ search: "channel_binding=disable" }), /cannot prove/);
});

test("each failure of ssh is one line, and nothing is asked", WITH_SSH, async (t) => {
  const { url, password } = await createDatabase(t, POSTGRES);
  const closed = await quietPort();
  const sshd = await startSshd(t, {
    hosts: `Host unknown\nHostKeyAlias unknown\nHost changed\nHostKeyAlias changed
      Host locked\nIdentityFile FOLDER/locked\nHost closed\nPort ${closed}
      Host past-unknown\nProxyJump unknown\nHost past-locked\nProxyJump locked
      Host past-closed\nProxyJump closed`,
  });
  const asked = join(sshd.folder, "asked");
  writeFileSync(`${asked}.sh`, `#!/bin/sh\ntouch ${asked}\n`, { mode: 0o755 });
  const env = { ...sshd.env, DISPLAY: ":none", SSH_ASKPASS: `${asked}.sh` };
  for (const [host, expected, parts] of [
    ["unknown", /host key is not known/],
    ["past-unknown", /host key is not known/],
    ["changed", /host key has changed/],
    ["keyless", /login was refused/],
    ["locked", /ssh-agent/],
    ["past-locked", /ssh-agent/],
    ["closed", /Connection refused/],
    ["past-closed", /Connection refused/],
    ["bastion", /onwards failed \(Connection refused\)/, { port: closed }],
    ["bastion", /onwards failed/, { port: closed, search: "" }],
  ]) {
    const line = await assertFails(
      startCommand(t, ["--ssh", host, plainly(url, parts)], env),
      expected,
    );
    assert.ok(line.includes(`ssh to ${host}: `) && !line.includes(password), line);
  }
  assert.ok(!existsSync(asked));

  // With a terminal, a jump's ssh would ask there.
  const args = ["-qec", '"$COMMAND" --ssh past-unknown', "/dev/null"];
  const inTerminal = startCommand(t, args, { ...env, COMMAND, DATABASE_URL: url }, "script");
  assert.equal(await inTerminal.closed, 1);
  assert.match(inTerminal.output.join("\n"), /^[^\n]*host key is not known[^\n]*$/);

  const strict = await startSshd(t, { settings: "AllowTcpForwarding no" });
  await assertFails(startCommand(t, ["--ssh", "bastion", url], strict.env), /not allow forwarding/);
  const PATH = temporaryDirectory("path");
  symlinkSync(process.execPath, join(PATH, "node"));
  await assertFails(startCommand(t, ["--ssh", "bastion", url], { PATH }), /ssh on the PATH/);
  sshd.state = "silent";
  await assertFails(startCommand(t, ["--ssh", "bastion", url], env), /no answer in time/);
  await untilGone(sshd);
});

test("a mistaken destination or command starts nothing, and is not repeated", async (t) => {
  const url = "postgres://me:hunter2@localhost:1/x";
  for (const [args, expected] of [
    [["--ssh", "-V", url], /needs a destination/],
    [["--ssh=me@-V", url], /needs a destination/],
    [["--ssh", "bastion -p 22", url], /needs a destination/],
    [["--ssh", "me:hunter2@bastion", url], /needs a destination/],
    [["--ssh", url], /needs a destination/],
    [[url, "--ssh"], /needs a destination/],
    [["--ssh=a", "--ssh=b", url], /only once/],
    [["--ssh=a", "host=/tmp dbname=x"], /Unix socket/],
    [["--ssh=a", "--demo"], /--demo takes neither/],
    [["--password-command", url], /needs a command/],
    [["--password-command", "echo hunter2", url], /not both/],
  ]) {
    assert.doesNotMatch(await assertFails(startCommand(t, args), expected, 2), /hunter2/);
  }
});

test("each new connection gets a new password, which shows nowhere", WITH_SSH, async (t) => {
  const postgres = await startPostgresWithReader(t, certifiedBy("authority", "localhost"));
  await sql(postgres.superuserUrl, "CREATE ROLE auth_password LOGIN");
  const sshd = await startSshd(t);
  const vault = temporaryDirectory("vault");
  const used = [];
  /** As RDS's tokens, it is long, looks like a URL, and is sent as it is. */
  async function rotate() {
    const token = `db:5432/?Action=connect&a b=%2F${randomBytes(480).toString("hex")}`;
    for (const role of ["auth_password", "reader"]) {
      await sql(postgres.superuserUrl, `ALTER ROLE ${role} PASSWORD '${token}'`);
      writeFileSync(join(vault, `${role}@localhost`), `${token}\r\n`);
    }
    used.push(token.slice(-40));
  }
  const option = ["--password-command", `cat "${vault}/$PGUSER@$PGHOST" | tee /dev/stderr`];
  const urlOf = (username, search) =>
    changeUrl(postgres.url, { hostname: "localhost", username, password: "", search });
  const env = { ...sshd.env, IDLE_CONNECTION_S: "0", PGPASSWORD: "stale", AUDIT_SQL: "true" };
  await rotate();
  const verified = `sslrootcert=${authority}`;
  const databases = [`a=${urlOf("auth_password", verified)}`, `b=${urlOf("reader", "")}`];
  const own = `own=${changeUrl(postgres.superuserUrl, { hostname: "localhost" })}`;
  const flags = ["--ssh", "bastion", "--allow-privileged-login"];
  const command = startCommand(t, [...option, ...flags, ...databases, own], env);
  for (let round = 0; round < 2; round++) {
    for (const database of ["a", "b", "own"]) {
      assert.deepEqual(await command.rows(ONE, { database }), [{ n: 1 }]);
    }
    await rotate();
  }
  await untilGone(sshd);
  const files = readdirSync(command.scratch, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"));
  const open = [...command.log, ...command.output, ...commandLines(), ...files].join();
  assert.ok(used.every((token) => !open.includes(token)));

  const unverified = urlOf("auth_password", "sslmode=require");
  await assertFails(startCommand(t, [...option, ...flags, unverified], env), /sslrootcert/);
});

test("each failure of the password command is one line", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const url = changeUrl(database.url, { password: "", search: "" });
  const start = (line) => startCommand(t, [url, "--password-command", line]);
  assert.deepEqual(await start(`sleep 0.3; echo ${database.password}`).rows(ONE), [{ n: 1 }]);
  const endless = `sleep 600.${Date.now()}`;
  for (const [line, expected] of [
    ["echo hunter2; echo hunter2 >&2; exit 3", /failed \(exit code 3\)/],
    ["no-such-program hunter2", /was not found/],
    ["cat", /printed nothing/],
    ["echo hunter2; echo hunter2", /more than one line/],
    ["yes hunter2", /far more than a password/],
    ["echo hunter2", /password authentication failed/],
    [`${endless} | cat`, /did not end within/],
  ]) {
    assert.doesNotMatch(await assertFails(start(line), expected), /hunter2/);
  }
  await eventually(() => assert.ok(!commandLines().includes(endless)));
});
