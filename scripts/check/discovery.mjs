// Follows the path of an OAuth client, from the 401 to the place where a person would sign in.
import { fetchOnce, isSafeToFetch, Problem, parse } from "./endpoint.mjs";

/**
 * @param {import("./endpoint.mjs").Endpoint} endpoint
 * @returns {Promise<import("./database.mjs").Verdict>}
 */
export async function discovery(endpoint) {
  const { headers } = await endpoint.post("tools/list", {}, {});
  const pointer = headers.get("www-authenticate")?.match(/resource_metadata="([^"]+)"/)?.[1];
  if (!pointer) return { status: "skip", text: "None is set up, so clients need a token." };

  const { resource, authorization_servers: issuers } = (await documentAt(pointer)) ?? {};
  const issuer = issuers?.[0];
  if (typeof issuer !== "string" || !URL.canParse(issuer)) {
    throw new Problem(`${pointer} names no issuer. Let anyone read it, with no token.`);
  }
  if (resource !== endpoint.url.origin + endpoint.url.pathname.replace(/^\/$/, "")) {
    throw new Problem(`The server calls itself ${resource}, and clients refuse any other URL.`);
  }
  const metadata = await metadataOf(issuer);
  if (metadata.issuer !== issuer) {
    throw new Problem(`The issuer calls itself ${metadata.issuer}. Set OAUTH_ISSUER to just that.`);
  }
  if (!metadata.code_challenge_methods_supported?.includes?.("S256")) {
    throw new Problem(`${issuer} does not offer PKCE with S256, so clients will not sign in.`);
  }
  const ways = [
    ...(metadata.client_id_metadata_document_supported ? ["a metadata document"] : []),
    ...(metadata.registration_endpoint ? ["registering"] : []),
  ];
  if (ways.length > 0) return `People sign in at ${issuer}; clients join by ${ways.join(" or ")}.`;
  return { status: "note", text: `People sign in at ${issuer}, with a client id that you make.` };
}

/**
 * Looks in the places that the MCP specification names, in its order.
 * @param {string} issuer
 */
async function metadataOf(issuer) {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  for (const address of new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ])) {
    const metadata = await documentAt(address);
    if (metadata?.issuer) return metadata;
  }
  throw new Problem(`${issuer} publishes no metadata. Check OAUTH_ISSUER.`);
}

/** @param {string} address */
async function documentAt(address) {
  if (!URL.canParse(address) || !isSafeToFetch(new URL(address))) {
    throw new Problem(`Clients are sent to ${address}, which is no https URL.`);
  }
  const { status, body } = await fetchOnce(new URL(address), {});
  return status === 200 ? parse(body) : undefined;
}
