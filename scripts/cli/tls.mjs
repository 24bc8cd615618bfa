// TLS to a database, by libpq's `sslmode`, and what it shows about who answers.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { isIP } from "node:net";
import { checkServerIdentity, connect, rootCertificates } from "node:tls";

const SSL_REQUEST = Buffer.from("0000000804d2162f", "hex");
const AMAZON_HOST = /\.rds\.amazonaws\.com\.?$/i;

// Most starts need neither of the packages that this loads.
const load = createRequire(import.meta.url);

/**
 * @typedef {import("node:stream").Duplex} Socket
 *
 * @typedef {object} Channel src/pg/peer.rs holds the login to what this says.
 * @property {Socket} socket
 * @property {"trusted" | "unverified" | "unproven"} peer An unproven one must prove itself by SCRAM.
 * @property {string} [hash] Of its certificate, in hex.
 * @property {string} [warning]
 */

/**
 * @param {Socket} plain
 * @param {import("./connection-string.mjs").Connection} connection
 * @param {{signal: AbortSignal}} patience
 * @returns {Promise<Channel>}
 */
export async function secure(plain, { host, isLocal, tls: { mode, mayBind, files } }, patience) {
  if (mode === "disable") return { socket: plain, peer: "trusted" };
  const doubted = mode === "prefer" && isLocal ? "trusted" : "unverified";
  plain.write(SSL_REQUEST);
  const [answer] = await Promise.race([once(plain, "data", patience), once(plain, "close")]);
  // Anything after the one byte could have been put there by a third party.
  if (String(answer) === "N" && mode === "prefer") {
    const warning = `Warning: ${host} offers no TLS, so the connection is not encrypted.`;
    return { socket: plain, peer: doubted, warning };
  }
  if (String(answer) === "N") {
    throw new Error(
      "it offers no TLS. On a network that you trust, add sslmode=disable to the URL",
    );
  }
  if (String(answer) !== "S") throw new Error("it is not PostgreSQL that answers. Check the port");

  const socket = connect({
    ...files,
    ca: files.ca ?? authoritiesFor(host),
    socket: plain,
    servername: isIP(host) ? undefined : host,
    rejectUnauthorized: mode.startsWith("verify"),
    checkServerIdentity: (_, certificate) =>
      mode === "verify-ca" ? undefined : checkServerIdentity(host, certificate),
  }).on("error", () => {});
  await once(socket, "secureConnect", patience);
  if (socket.authorized) return { socket, peer: "trusted" };

  const hash = mayBind ? bindingHash(socket.getPeerCertificate().raw) : undefined;
  if (mode === "proven") return { socket, peer: "unproven", hash };
  const warning =
    `Warning: the connection to ${host} is encrypted, but its certificate is not verified. To verify ` +
    "it, add sslmode=verify-full&sslrootcert=FILE to the URL, with the provider's CA file.";
  return { socket, peer: doubted, hash, warning };
}

/**
 * Amazon's own authorities are trusted for Amazon's hosts alone. Undefined leaves Node's.
 * @param {string} host
 * @returns {(string | Buffer)[] | undefined}
 */
export function authoritiesFor(host) {
  if (!AMAZON_HOST.test(host)) return undefined;
  // A list takes the place of all that Node trusts, so those are repeated.
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  const extras = extra && existsSync(extra) ? [readFileSync(extra)] : [];
  return [...rootCertificates, ...extras, ...load("aws-ssl-profiles").ca];
}

/**
 * By RFC 5929: with the hash that signed the certificate, and at least SHA-256.
 * @param {Buffer} certificate
 */
function bindingHash(certificate) {
  const { signatureAlgorithmHashFromCertificate } = load("pg/lib/crypto/cert-signatures.js");
  try {
    const name = signatureAlgorithmHashFromCertificate(certificate).replace("SHA-", "SHA");
    return createHash(/^(MD5|SHA1)$/.test(name) ? "SHA256" : name)
      .update(certificate)
      .digest("hex");
  } catch {
    // A signature such as Ed25519 has no hash, and Postgres cannot bind to it either.
    return undefined;
  }
}
