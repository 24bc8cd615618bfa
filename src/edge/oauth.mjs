// Calls the OAuth library and KV for the built-in sign-in. The other side is in src/access/sign_in/.

/** @typedef {typeof import("@cloudflare/workers-oauth-provider")} Library */
/** @typedef {import("@cloudflare/workers-oauth-provider").AuthRequest} AuthRequest */
/** @typedef {ConstructorParameters<Library["OAuthAuthorizationServer"]>[0]} Options */
/** @typedef {Record<string, any>} Env */

const MOST_KEY_BYTES = 512;
// KV takes one write a second for a key.
const REWRITE_PAUSE_MS = 1_100;

/**
 * @param {Env} env
 * @param {Request} request
 * @param {string} question
 */
export async function askOAuthLibrary(env, request, question) {
  /** @type {{step: keyof Steps | "read" | "write", scopes: string[], details: any}} */
  const { step, scopes, details } = JSON.parse(question);
  if (step === "read") return JSON.stringify(await env.OAUTH_KV.get(details.key));
  if (step === "write") {
    const { key, value, seconds } = details;
    await env.OAUTH_KV.put(key, value, seconds ? { expirationTtl: seconds } : {});
    return "null";
  }
  // The library is started only when it is needed, so that it adds little to an isolate's first call.
  const library = await import("@cloudflare/workers-oauth-provider");
  const answer = await new Steps(library, env, request, scopes)[step](details);
  // A client's name can hold half of a surrogate pair, which Rust would refuse.
  return JSON.stringify(answer ?? null, (_key, value) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
}

/**
 * The library writes a grant at consent, and again when the client redeems its code a moment later.
 * @param {() => Promise<unknown>} write
 */
async function withOneRetry(write) {
  try {
    return await write();
  } catch (error) {
    if (!/\b429\b|too many requests/i.test(String(error))) throw error;
    await new Promise((resolve) => setTimeout(resolve, REWRITE_PAUSE_MS));
    return write();
  }
}

/**
 * Hides from the library the two limits of KV that it does not know.
 * @param {any} store
 */
function forLibrary(store) {
  // The library makes keys of what a client sends, and KV throws on one that it could never hold.
  /** @param {string} key */
  const fits = (key) => new TextEncoder().encode(key).length <= MOST_KEY_BYTES;
  return {
    /** @type {(key: string, options?: unknown) => Promise<unknown>} */
    get: async (key, options) => (fits(key) ? store.get(key, options) : null),
    /** @type {(key: string, value: string, options?: unknown) => Promise<unknown>} */
    put: (key, value, options) => withOneRetry(() => store.put(key, value, options)),
    /** @type {(key: string) => Promise<unknown>} */
    delete: (key) => withOneRetry(() => store.delete(key)),
    list: store.list.bind(store),
  };
}

class Steps {
  #library;
  #store;
  #env;
  #request;
  #scopes;
  #origin;

  /**
   * @param {Library} library
   * @param {Env} env
   * @param {Request} request
   * @param {string[]} scopes
   */
  constructor(library, env, request, scopes) {
    this.#library = library;
    this.#store = env.OAUTH_KV;
    this.#env = { OAUTH_KV: forLibrary(env.OAUTH_KV) };
    this.#request = request;
    this.#scopes = scopes;
    this.#origin = new URL(request.url).origin;
  }

  /** @param {{body: string}} details */
  answer({ body }) {
    return this.#serve(body, this.#env);
  }

  /**
   * @param {object} details
   * @param {string} details.body
   * @param {Record<string, number>} details.sinceMs For each fingerprint, when its sign-ins begin.
   * @param {string | null} details.resentKey
   * @param {number} details.keptSeconds
   */
  exchange({ body, sinceMs, resentKey, keptSeconds }) {
    const store = this.#env.OAUTH_KV;
    // Deleting is how the library ends the sign-in of a code that comes twice.
    /** @param {string} key */
    const unlessResent = async (key) => {
      if (!resentKey || (await this.#store.get(resentKey)) === null) await store.delete(key);
    };
    const env = { OAUTH_KV: { ...store, delete: unlessResent } };
    return this.#serve(body, env, async ({ props, grantType, grantId }) => {
      if ((props.madeAtMs ?? 0) < (sinceMs[props.fingerprint] ?? Infinity)) {
        throw this.#invalidGrant("The token behind this sign-in was removed. Sign in again.");
      }
      if (grantType === "authorization_code" && props.signedInKey) {
        await this.#claim(props.signedInKey, grantId, keptSeconds);
      }
    });
  }

  /** @param {{query: string}} details */
  async readApplication({ query }) {
    try {
      const asked = new Request(`${this.#origin}/authorize?${query}`);
      const request = await this.#helpers().parseAuthRequest(asked);
      // The library asks PKCE only of a client that has no secret.
      if (!request.codeChallenge) return { refused: { reason: "PKCE is required" } };
      return { done: { ...(await this.#helpers().describeConsent(request)), request } };
    } catch (error) {
      if (error instanceof this.#library.AuthorizationError) {
        return { refused: { reason: error.description, location: error.redirectTo } };
      }
      if (!(error instanceof this.#library.CimdFetchError)) throw error;
      return { refused: { reason: "The document that describes the app could not be read" } };
    }
  }

  /** @param {{request: AuthRequest, caller: string, props: object}} details */
  async grant({ request, caller, props }) {
    const { redirectTo } = await this.#helpers().completeAuthorization({
      request,
      // The library's tokens have colons between their parts.
      userId: caller.replace(":", "."),
      metadata: {},
      scope: this.#scopes,
      props,
      // One token may be signed in with the same client on several machines.
      revokeExistingGrants: false,
    });
    return redirectTo;
  }

  /** @param {{request: AuthRequest}} details */
  deny({ request }) {
    return this.#library.authorizationErrorRedirect(request, "access_denied");
  }

  /** @param {{token: string}} details */
  async signInBehind({ token }) {
    const valid = await this.#server().validateToken(`${this.#origin}/mcp`, token, this.#env);
    return valid?.props;
  }

  /**
   * @param {string} body
   * @param {Env} env
   * @param {Options["tokenExchangeCallback"]} [tokenExchangeCallback]
   */
  async #serve(body, env, tokenExchangeCallback) {
    let problem;
    const server = this.#server({
      onError: ({ code, internal }) => {
        problem = `${code}: ${internal?.reason}`;
      },
      tokenExchangeCallback,
    });
    const { url, method, headers } = this.#request;
    const request = new Request(url, { method, headers, body: method === "POST" ? body : null });
    const response = await server.fetch(request, env, {});
    const text = await response.text();
    return { status: response.status, headers: [...response.headers], body: text || null, problem };
  }

  /**
   * Lets only one of a request's grants become a sign-in.
   * @param {string} key
   * @param {string} grantId
   * @param {number} expirationTtl
   */
  async #claim(key, grantId, expirationTtl) {
    const holder = await this.#store.get(key);
    if (holder === grantId) return;
    if (holder) throw this.#invalidGrant("This request has already been used to sign in.");
    // This is not retried, since KV refuses it when another isolate has just made the claim.
    await this.#store.put(key, grantId, { expirationTtl });
  }

  /** @param {string} description */
  #invalidGrant(description) {
    return new this.#library.OAuthError("invalid_grant", { description });
  }

  #helpers() {
    return this.#server().getOAuthApi(this.#env);
  }

  /** @param {Partial<Options>} [options] */
  #server(options) {
    return new this.#library.OAuthAuthorizationServer({
      issuer: this.#origin,
      resources: [`${this.#origin}/mcp`],
      authorizeEndpoint: "/authorize",
      tokenEndpoint: "/oauth/token",
      clientRegistrationEndpoint: "/oauth/register",
      clientIdMetadataDocumentEnabled: true,
      // Every redirect is also held to OAUTH_REDIRECTS.
      allowPrivateUseRedirectUris: true,
      scopesSupported: this.#scopes,
      ...options,
    });
  }
}
