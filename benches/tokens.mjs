// What a call costs with a token of an issuer, whose key is cached, beside the static token.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { SignJWT } from "jose";
import pg from "pg";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { LOOPBACK, listen } from "../scripts/lib/ports.mjs";
import { timedClient } from "./lib/client.mjs";
import { interleave, median, milliseconds, table } from "./lib/figures.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const ROUNDS = { warmUp: 100, rounds: 300 };

export default async function measure() {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This needs PostgreSQL 18, or micromamba to install it.");
  const postgres = await startPostgres(programs);
  const owner = new pg.Client(postgres.url);
  await owner.connect();
  await owner.query("SET scram_iterations = 1; CREATE ROLE reader LOGIN PASSWORD 'reader'");
  await owner.end();

  const pairs = Object.entries({
    RS256: generateKeyPairSync("rsa", { modulusLength: 2048 }),
    ES256: generateKeyPairSync("ec", { namedCurve: "P-256" }),
    EdDSA: generateKeyPairSync("ed25519"),
  });
  const keys = pairs.map(([kid, { publicKey }]) => ({
    ...publicKey.export({ format: "jwk" }),
    kid,
  }));
  const issuer = createServer((_request, response) => response.end(JSON.stringify({ keys })));
  const iss = `http://${LOOPBACK}:${await listen(issuer)}`;
  const worker = await startBareWorker({
    hyperdrive: Object.assign(new URL(postgres.url), { username: "reader", password: "reader" })
      .href,
    vars: {
      OAUTH_ISSUER: iss,
      OAUTH_JWKS_URL: iss,
      OAUTH_AUDIENCE: "bench",
      ACCESS: [{ who: ["sub:bench"] }],
    },
  });

  /**
   * Each call has a connection of its own, since a client keeps to one token.
   * @param {() => string | Promise<string>} token
   */
  const callWith = (token) => async () => {
    const client = timedClient(worker.url, await token());
    const result = await client.call(`${TOOL_PREFIX}execute_sql`, { query: "SELECT 1" });
    client.close();
    if (result.isError) throw new Error(result.text);
    return result.ms;
  };
  /** @type {Record<string, () => Promise<number>>} */
  const contenders = { Static: callWith(() => worker.token) };
  for (const [alg, { privateKey }] of pairs) {
    const sign = () =>
      new SignJWT({ iss, aud: "bench", sub: "bench", jti: randomUUID() })
        .setExpirationTime("1h")
        .setProtectedHeader({ alg, kid: alg })
        .sign(privateKey);
    const token = await sign();
    contenders[`${alg}, seen before`] = callWith(() => token);
    contenders[`${alg}, new`] = callWith(sign);
  }
  const samples = await interleave(contenders, ROUNDS);
  await worker.stop();
  await postgres.stop();
  issuer.close().closeAllConnections();

  const base = median(samples.Static ?? []);
  const rows = Object.entries(samples).map(([name, times]) => {
    const ms = median(times);
    return [name, milliseconds(ms), milliseconds(ms - base), `${(ms / base).toFixed(2)}×`];
  });
  return table(["Token", "Call", "More than static", "Ratio"], rows);
}
