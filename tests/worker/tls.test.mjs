// TLS from workerd to real Postgres, with certificates made here.
import assert from "node:assert/strict";
import { test } from "node:test";
import { certificate, certifiedBy } from "../../scripts/databases/certificates.mjs";
import { changeUrl, needs } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";

const trusted = certificate("trusted");
certificate("private");
// Miniflare reads this once, as it loads, and has workerd trust it like a public authority.
process.env.NODE_EXTRA_CA_CERTS = trusted;
const { startServer } = await import("./harness/server.mjs");

const ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

function serve(t, postgres, sslmode) {
  const search = `sslmode=${sslmode}`;
  return startServer(t, changeUrl(postgres.url, { hostname: "localhost", search }), {
    via: "direct",
  });
}

test("a server without TLS is refused when TLS is required", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t);
  for (const sslmode of ["require", "verify-ca", "verify-full"]) {
    const server = await serve(t, postgres, sslmode);
    assert.match(await server.failure(ENCRYPTED), /TLS/, sslmode);
  }
});

test("a trusted certificate gives an encrypted connection", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t, certifiedBy("trusted", "localhost"));
  for (const sslmode of ["prefer", "require", "verify-full", "disable"]) {
    const server = await serve(t, postgres, sslmode);
    assert.deepEqual(await server.rows(ENCRYPTED), [{ ssl: sslmode !== "disable" }], sslmode);
  }
});

test("a private authority is refused, pointing to Hyperdrive", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t, certifiedBy("private", "localhost"));
  for (const sslmode of ["prefer", "require"]) {
    const text = await (await serve(t, postgres, sslmode)).failure(ENCRYPTED);
    assert.match(text, /private (CA|certificate authority)/i, sslmode);
    assert.match(text, /Hyperdrive/, sslmode);
  }
});

test("a trusted certificate for another host is refused", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t, certifiedBy("trusted", "other.invalid"));
  const server = await serve(t, postgres, "verify-full");
  assert.match(await server.failure(ENCRYPTED), /TLS|certificate/);
});
