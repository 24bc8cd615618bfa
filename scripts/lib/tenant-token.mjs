import { createHmac } from "node:crypto";

/**
 * A bearer token for a scoped deployment.
 * @param {string} secret
 * @param {{subject: string, tenant: string, hours: number}} claims
 */
export function tenantToken(secret, { subject, tenant, hours }) {
  const exp = Math.round(Date.now() / 1000 + hours * 3600);
  const text = [
    { alg: "HS256", typ: "JWT" },
    { sub: subject, tenant, exp },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  // The server trims its copy of the secret too.
  return `${text}.${createHmac("sha256", secret.trim()).update(text).digest("base64url")}`;
}
