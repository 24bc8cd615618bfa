// The command takes connection strings as providers hand them out. psql says which are to work.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { readConnectionString } from "../../scripts/cli/connection-string.mjs";
import { openTunnel } from "../../scripts/cli/tunnel.mjs";
import { certificate, certifiedBy } from "../../scripts/databases/certificates.mjs";
import { frame } from "../../scripts/databases/pglite/wire.mjs";
import { temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { listen, quietPort } from "../../scripts/lib/ports.mjs";
import { startCommand } from "./harness/command.mjs";
import { changeUrl, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";

const ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

test("each way to write one means the same", () => {
  const meant = {
    host: "db.example",
    port: 6543,
    user: "me.ref",
    password: "p@s+s",
    database: "app",
  };
  for (const text of [
    "postgres://me.ref:p%40s+s@db.example:6543/app",
    " 'postgresql://me.ref:p@s+s@db.example:6543/app?sslmode=require&pgbouncer=true&schema=public'\r\n",
    "psql 'postgresql://me.ref:p%40s%2Bs@db.example:6543/app?ssl=true'",
    'DATABASE_URL="postgresql+asyncpg://me.ref:p%40s+s@db.example:6543/app"',
    "jdbc:postgresql://db.example:6543/app?user=me.ref&password=p@s+s",
    "host=db.example port=6543 dbname=app user=me.ref password='p@s+s' sslmode=require",
  ]) {
    const { host, port, user, password, database, tls } = readConnectionString(text);
    const read = { host, port, user, password, database };
    const mode = text.includes("sslmode") ? "require" : "proven";
    assert.deepEqual([read, tls.mode], [meant, mode], text);
  }
  assert.equal(readConnectionString("postgres://me@[::1]/app").host, "::1");
  assert.equal(
    readConnectionString("postgres://me:x@/app?host=/cloudsql/a:b").host,
    "/cloudsql/a:b",
  );
  assert.equal(
    readConnectionString("postgres://me@db.example/app?sslmode=require&channel_binding=require").tls
      .mode,
    "proven",
  );
  for (const password of ["p@s/s", "12/34", "a?b", "x@y?z"]) {
    assert.throws(
      () => readConnectionString(`postgres://me:${password}@db.example/app`),
      /%2F/,
      password,
    );
  }
});

test("a private authority works where it does for psql", needs(PROGRAMS), async (t) => {
  const [ours, another] = [certificate("ours"), certificate("another")];
  const postgres = await startPostgresWithReader(t, certifiedBy("ours", "localhost"));
  const outcomes = new Set();
  for (const [hostname, search, advice] of [
    ["localhost", "sslmode=require"],
    ["localhost", `sslmode=verify-full&sslrootcert=${ours}`],
    ["127.0.0.1", `sslmode=verify-ca&sslrootcert=${ours}`],
    ["127.0.0.1", `sslmode=verify-full&sslrootcert=${ours}`, /for another name/],
    ["localhost", `sslmode=require&sslrootcert=${another}`, /unknown authority/],
    ["localhost", "sslmode=verify-full", /unknown authority.*sslrootcert/],
    ["localhost", "sslmode=verify-full&sslrootcert=missing.pem", /sslrootcert cannot be read/],
  ]) {
    const url = changeUrl(postgres.url, { hostname, search });
    const env = { HOME: temporaryDirectory("home") };
    const works = spawnSync(join(PROGRAMS, "psql"), [url, "-c", "SELECT"], { env }).status === 0;
    const server = startCommand(t, [url]);
    if (works) assert.deepEqual(await server.rows(ENCRYPTED), [{ ssl: true }], search);
    assert.equal((await server.finish()) === 0, works, search);
    if (!works) assert.match(server.log.join("\n"), advice);
    outcomes.add(works);
  }
  assert.equal(outcomes.size, 2);

  const verified = changeUrl(postgres.url, {
    hostname: "localhost",
    search: "sslmode=verify-full",
  });
  const server = startCommand(t, [verified], { NODE_EXTRA_CA_CERTS: ours });
  assert.deepEqual(await server.rows(ENCRYPTED), [{ ssl: true }]);
});

test("what is wrong is said in one line, without the password", needs(POSTGRES), async (t) => {
  const { url, password } = await createDatabase(t, POSTGRES);
  const web = createServer((socket) => socket.end("HTTP/1.1 400\r\n\r\n"));
  const [webPort, closedPort] = [await listen(web), await quietPort()];
  t.after(() => web.close());
  for (const [changes, expected] of [
    [{ password: `${password}x` }, /password authentication failed/],
    [{ pathname: "gone" }, /"gone" does not exist/],
    [{ port: closedPort }, /127\.0\.0\.1: the connection was refused/],
    [{ port: webPort, search: "sslmode=require" }, /not PostgreSQL that answers/],
    [{ search: "sslmode=require" }, /offers no TLS.*sslmode=disable/],
  ]) {
    const { closed, log, output } = startCommand(t, [changeUrl(url, changes)]);
    assert.deepEqual([await closed, log.length, output], [1, 1, []], log.join("\n"));
    assert.match(log[0], expected);
    assert.ok(!log[0].includes(password));
  }
});

test("the tunnel carries only those who have its token", needs(POSTGRES), async (t) => {
  const { url } = await createDatabase(t, POSTGRES);
  const connection = readConnectionString(url);
  const tunnel = new URL(await openTunnel(connection));
  /** The first bytes of the answer to a startup message, if there is one. */
  async function answerTo(options) {
    const socket = connect(Number(tunnel.port), tunnel.hostname).on("error", () => {});
    const { user, database } = connection;
    socket.write(
      frame("", `\0\x03\0\0user\0${user}\0database\0${database}\0options\0${options}\0\0`),
    );
    const first = await new Promise((resolve) => socket.on("data", resolve).on("close", resolve));
    socket.destroy();
    return first ? String(first) : undefined;
  }
  const token = tunnel.searchParams.get("options");
  assert.match(await answerTo(token), /^!.*trusted/s);
  for (const wrong of ["", token.slice(1), "x".repeat(token.length)])
    assert.equal(await answerTo(wrong), undefined);
});
