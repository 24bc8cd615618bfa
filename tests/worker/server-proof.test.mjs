// What the command asks of a remote server before it hands over the password or any SQL.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { connect as connectTls, TLSSocket } from "node:tls";
import { authoritiesFor } from "../../scripts/cli/tls.mjs";
import { certificate, certifiedBy } from "../../scripts/databases/certificates.mjs";
import { listen } from "../../scripts/lib/ports.mjs";
import { startCommand } from "./harness/command.mjs";
import { changeUrl, needs, sql } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";

const ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
const REMOTE = { NODE_OPTIONS: `--import=${new URL("harness/remote-name.mjs", import.meta.url)}` };
const authority = certificate("authority");

/** With a login for each method in pg_hba.conf. */
async function start(t, options) {
  const postgres = await startPostgresWithReader(t, options);
  await sql(
    postgres.superuserUrl,
    `CREATE ROLE auth_trust LOGIN; CREATE ROLE auth_password LOGIN PASSWORD '${postgres.password}';
     SET password_encryption = md5; CREATE ROLE auth_md5 LOGIN PASSWORD '${postgres.password}'`,
  );
  const urlOf = (username, search, more) =>
    changeUrl(postgres.url, { hostname: "db.test", username, search, ...more });
  return { ...postgres, urlOf };
}

/** Without `refusal`, it must work. Returns the log. */
async function assertOutcome(t, url, refusal, env) {
  const command = startCommand(t, [url], { ...REMOTE, ...env });
  if (!refusal)
    assert.equal((await command.rows(ENCRYPTED))[0].ssl, !url.includes("=disable"), url);
  assert.equal(await command.finish(), refusal ? 1 : 0, url);
  const lines = command.log.filter((line) => !line.startsWith("Warning"));
  if (refusal)
    assert.deepEqual([lines.length, refusal.test(lines[0])], [1, true], `${url} ${lines}`);
  return command.log.join("\n");
}

/** A proxy that ends TLS with a certificate of its own, and keeps what clients sent it. */
async function startProxy(t, url, { usesTlsOnward }) {
  const cert = certificate("proxy");
  const files = { cert: readFileSync(cert), key: readFileSync(cert.replace(/crt$/, "key")) };
  const { hostname, port } = new URL(url);
  const seen = [];
  const proxy = createServer(async (plain) => {
    const [request] = await once(plain, "data");
    let onward = connect(Number(port), hostname);
    if (usesTlsOnward) {
      onward.write(request);
      await once(onward, "data");
      onward = connectTls({ socket: onward, rejectUnauthorized: false });
    }
    plain.write("S");
    const client = new TLSSocket(plain, { isServer: true, ...files });
    for (const socket of [client, onward]) socket.on("error", () => {});
    client.on("close", () => onward.destroy()).on("data", (chunk) => seen.push(chunk));
    client.pipe(onward).pipe(client);
  });
  t.after(() => proxy.close());
  return { port: await listen(proxy), seen: () => String(Buffer.concat(seen.splice(0))) };
}

test(
  "a certificate that cannot be verified is made up for by SCRAM",
  needs(PROGRAMS),
  async (t) => {
    const { urlOf } = await start(t, certifiedBy("authority", "another.test"));
    const bare = /cleartext or as md5.*sslrootcert=FILE/;
    assert.doesNotMatch(await assertOutcome(t, urlOf("reader", "")), /Warning/);
    assert.match(await assertOutcome(t, urlOf("auth_trust", "sslmode=require")), /not verified/);
    for (const [user, search, refusal, env] of [
      ["reader", "sslmode=require&channel_binding=require"],
      ["reader", "channel_binding=disable", /does not bind/],
      ["auth_password", "", bare],
      ["auth_password", "sslmode=require", bare],
      ["auth_password", "sslmode=prefer", bare],
      ["auth_md5", "", bare],
      ["auth_md5", "", bare, { PGSSLMODE: "require" }],
      ["auth_md5", "", bare, { NODE_EXTRA_CA_CERTS: authority }],
      ["auth_trust", "", /asking for no password.*sslrootcert=FILE.*sslmode=require/],
      ["auth_trust", "ssl=true", /asking for no password/],
      ["auth_md5", `sslmode=verify-ca&sslrootcert=${authority}`],
      ["auth_password", "sslmode=disable"],
    ]) {
      await assertOutcome(t, urlOf(user, search), refusal, env);
    }
    await assertOutcome(t, urlOf("auth_password", "", { hostname: "localhost" }));
  },
);

test("a verified certificate is proof enough", needs(PROGRAMS), async (t) => {
  const { urlOf } = await start(t, certifiedBy("authority", "db.test"));
  for (const user of ["auth_password", "auth_trust"]) {
    await assertOutcome(t, urlOf(user, ""), undefined, { NODE_EXTRA_CA_CERTS: authority });
  }
});

test("the login is bound by the hash that signed the certificate", needs(PROGRAMS), async (t) => {
  const options = certifiedBy("authority", "another.test", "-sha384");
  await assertOutcome(t, (await start(t, options)).urlOf("reader", ""));
});

test("a proxy with another certificate gets no password and no SQL", needs(PROGRAMS), async (t) => {
  const { url, urlOf, password } = await start(t, certifiedBy("authority", "db.test"));
  for (const [usesTlsOnward, user, refusal] of [
    [true, "reader", /channel binding check failed/],
    [false, "reader", /does not bind.*sslmode=require/],
    [false, "auth_password", /cleartext/],
  ]) {
    const { port, seen } = await startProxy(t, url, { usesTlsOnward });
    await assertOutcome(t, urlOf(user, "", { port }), refusal);
    assert.doesNotMatch(seen(), RegExp(`${password}|SELECT|BEGIN`));
  }
  const { port, seen } = await startProxy(t, url, { usesTlsOnward: false });
  const accepted = startCommand(t, [urlOf("reader", "sslmode=require", { port })], REMOTE);
  assert.deepEqual(await accepted.rows("SELECT 1 AS one"), [{ one: 1 }]);
  assert.match(seen(), /SELECT 1 AS one/);
});

test("a server without TLS gets no bare password under prefer", needs(PROGRAMS), async (t) => {
  const { urlOf } = await start(t);
  await assertOutcome(t, urlOf("reader", ""), /offers no TLS/);
  await assertOutcome(t, urlOf("auth_md5", "sslmode=prefer"), /as md5.*sslmode=disable/);
});

test("Amazon's authorities are trusted for its hosts alone", () => {
  const subjects = authoritiesFor("shop.abc.eu-west-1.rds.amazonaws.com").map(
    (pem) => new X509Certificate(pem).subject,
  );
  assert.match(subjects.join(), /Amazon RDS eu-west-1/);
  assert.match(subjects.join(), /ISRG Root/);
  assert.equal(authoritiesFor("shop.rds.amazonaws.com.example"), undefined);
});
