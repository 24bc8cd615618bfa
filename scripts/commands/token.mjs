import { Failure } from "../lib/failure.mjs";
import { tenantToken } from "../lib/tenant-token.mjs";

/**
 * Prints a token for a scoped deployment.
 * @param {string[]} args
 */
export default async function token([subject, tenant, hours = "1", ...others]) {
  if (!subject || !tenant || !(Number(hours) > 0 && Number.isFinite(+hours)) || others.length > 0) {
    throw new Failure("Usage: token SUBJECT TENANT [HOURS]");
  }
  const secret = process.env.SCOPE_TOKEN_SECRET ?? "";
  if (Buffer.byteLength(secret.trim()) < 32) {
    throw new Failure("Set SCOPE_TOKEN_SECRET to the deployment's secret, of at least 32 bytes.");
  }
  console.log(tenantToken(secret, { subject, tenant, hours: Number(hours) }));
}
