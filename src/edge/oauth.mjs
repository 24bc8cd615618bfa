// Calls the OAuth library for the built-in sign-in. src/access/sign_in/library.rs is the other side.

/** @typedef {typeof import("@cloudflare/workers-oauth-provider")} Library */
/** @typedef {import("@cloudflare/workers-oauth-provider").AuthRequest} AuthRequest */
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
  /** @type {{step: keyof Steps, scopes: string[], details: any}} */
  const { step, scopes, details } = JSON.parse(question);
  // Started only when it is needed, so that it adds little to an isolate's first call.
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
 * KV, without the two limits that the library does not know.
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

  /** @param {{body: string, fingerprints: string[]}} details */
  async answer({ body, fingerprints }) {
    let problem;
    const server = this.#server({
      onError: ({ code, internal }) => {
        problem = `${code}: ${internal?.reason}`;
      },
      tokenExchangeCallback: ({ props }) => {
        if (fingerprints.includes(props.fingerprint)) return;
        const description = "The token behind this sign-in was removed. Sign in again.";
        throw new this.#library.OAuthError("invalid_grant", { description });
      },
    });
    const { url, method, headers } = this.#request;
    const request = new Request(url, { method, headers, body: method === "POST" ? body : null });
    const response = await server.fetch(request, this.#env, {});
    const text = await response.text();
    return { status: response.status, headers: [...response.headers], body: text || null, problem };
  }

  readApplication() {
    return this.#application(async () => {
      const request = await this.#helpers().parseAuthRequest(this.#request);
      // The library asks PKCE only of a client that has no secret.
      if (request.codeChallenge) return request;
      const description = "PKCE is required";
      throw new this.#library.AuthorizationError("invalid_request", { description });
    });
  }

  /** @param {{request: AuthRequest}} details */
  async issueTicket({ request }) {
    const { handle, headers } = await this.#helpers().beginConsent(request);
    return { handle, cookie: headers.get("Set-Cookie") };
  }

  /** @param {{handle: string}} details */
  redeemTicket({ handle }) {
    return this.#application(
      async () => (await this.#helpers().approveConsent(this.#request, handle)).request,
    );
  }

  /** @param {{request: AuthRequest, caller: string, fingerprint: string}} details */
  async grant({ request, caller, fingerprint }) {
    const { redirectTo } = await this.#helpers().completeAuthorization({
      request,
      // The library's tokens have colons between their parts.
      userId: caller.replace(":", "."),
      metadata: {},
      scope: this.#scopes,
      props: { fingerprint },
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
  async fingerprintBehind({ token }) {
    const valid = await this.#server().validateToken(`${this.#origin}/mcp`, token, this.#env);
    return valid?.props.fingerprint;
  }

  /** @param {{key: string}} details */
  async count({ key }) {
    return Number(await this.#store.get(key));
  }

  /** @param {{key: string, count: number, seconds: number}} details */
  async noteCount({ key, count, seconds }) {
    // Not retried, since a higher count may be there by then.
    await this.#store.put(key, String(count), { expirationTtl: seconds });
  }

  /** @param {() => Promise<AuthRequest>} read */
  async #application(read) {
    try {
      const request = await read();
      return { done: { ...(await this.#helpers().describeConsent(request)), request } };
    } catch (error) {
      if (error instanceof this.#library.AuthorizationError) {
        return { refused: { reason: error.description, location: error.redirectTo } };
      }
      if (!(error instanceof this.#library.CimdFetchError)) throw error;
      return { refused: { reason: "The document that describes the app could not be read" } };
    }
  }

  #helpers() {
    return this.#server().getOAuthApi(this.#env);
  }

  /** @param {Partial<ConstructorParameters<Library["OAuthAuthorizationServer"]>[0]>} [options] */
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
