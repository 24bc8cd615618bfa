// A real OpenID provider on loopback, at which one person is always signed in.
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import Provider from "oidc-provider";
import { serve } from "./oauth.mjs";

export const AUDIENCE = "the-database";

export async function newKey(alg, kid = alg) {
  const { privateKey, publicKey } = await generateKeyPair(alg, { extractable: true });
  const asJwk = async (part) => ({ ...(await exportJWK(part)), kid });
  return { alg, kid, privateKey, jwk: await asJwk(privateKey), publicJwk: await asJwk(publicKey) };
}

/** Its access tokens are signed with `alg`, and carry `claims`. */
export async function startIssuer(t, { alg = "RS256", claims, clients } = {}) {
  const key = await newKey(alg);
  const forIdTokens = await newKey("PS256");
  const state = { isDown: false, keyFetches: 0, newerKey: undefined };
  const url = await serve(t, (request, response) => {
    if (state.isDown) return response.writeHead(502).end();
    if (request.url === "/jwks") {
      state.keyFetches++;
      if (state.newerKey) return response.end(JSON.stringify({ keys: [state.newerKey.publicJwk] }));
    }
    if (request.url.startsWith("/interaction/")) return consent(request, response);
    return provider.callback()(request, response);
  });
  const provider = new Provider(url, {
    clients,
    jwks: { keys: [key.jwk, forIdTokens.jwk] },
    cookies: { keys: ["for tests"] },
    scopes: ["openid", "offline_access", "mcp"],
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => claims,
    issueRefreshToken: () => true,
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({
          audience: AUDIENCE,
          scope: "mcp",
          accessTokenFormat: "jwt",
          jwt: { sign: { alg, kid: key.kid } },
        }),
      },
    },
  });

  async function consent(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "person-1", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, "mcp");
    await provider.interactionFinished(request, response, {
      login: { accountId: "person-1" },
      consent: { grantId: await grant.save() },
    });
  }

  /** A token as it would issue, but for `changes`. */
  function sign(changes, { alg, kid, privateKey } = key) {
    const exp = Math.floor(Date.now() / 1000) + 600;
    const payload = { iss: url, aud: AUDIENCE, sub: "person-1", exp, ...claims, ...changes };
    return new SignJWT(payload).setProtectedHeader({ alg, kid }).sign(privateKey);
  }

  /** Goes from `page` as a browser would, and returns the first address that is elsewhere. */
  async function visit(page) {
    const cookies = new Map();
    let address = page;
    while (address.startsWith(`${url}/`)) {
      const headers = { Cookie: [...cookies.values()].join("; ") };
      const response = await fetch(address, { redirect: "manual", headers });
      if (!response.headers.has("location")) throw new Error(await response.text());
      for (const [cookie] of response.headers.getSetCookie().map((line) => line.split(";"))) {
        cookies.set(cookie.split("=")[0], cookie);
      }
      address = new URL(response.headers.get("location"), address).href;
    }
    return address;
  }

  return { url, key, state, sign, visit, vars: { OAUTH_ISSUER: url, OAUTH_AUDIENCE: AUDIENCE } };
}
