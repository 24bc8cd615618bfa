// The official client with OAuth, and a person who signs in without a browser.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { LOOPBACK, listen } from "../../../scripts/lib/ports.mjs";
import { toolName } from "./server.mjs";

export const newToken = () => randomBytes(32).toString("hex");

/** Returns the origin of a server on loopback that lasts as long as the test. */
export async function serve(t, handle) {
  const server = createServer(handle);
  t.after(() => server.close().closeAllConnections());
  return `http://${LOOPBACK}:${await listen(server)}`;
}

/** Keeps in memory what a client would keep. `known` is what it knows beforehand. */
class Keeper {
  kept = { state: randomUUID() };

  constructor({ redirect, name = "Test app", metadata, document, known }) {
    this.redirectUrl = redirect;
    this.clientMetadataUrl = document;
    this.kept.client = known;
    this.clientMetadata = {
      client_name: name,
      redirect_uris: [redirect],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
      ...metadata,
    };
  }

  #keep = (name) => (value) => {
    this.kept[name] = value;
  };

  state = () => this.kept.state;
  clientInformation = () => this.kept.client;
  saveClientInformation = this.#keep("client");
  tokens = () => this.kept.tokens;
  saveTokens = this.#keep("tokens");
  codeVerifier = () => this.kept.verifier;
  saveCodeVerifier = this.#keep("verifier");
  discoveryState = () => this.kept.discovery;
  saveDiscoveryState = this.#keep("discovery");
  redirectToAuthorization = (url) => this.#keep("page")(url.href);
  invalidateCredentials = (what) => this.#keep(what)(undefined);
}

/** Gives the client nothing but `url`, and stops where it would open a browser at `page`. */
export async function beginSignIn(t, url, options) {
  const authProvider = new Keeper(options);
  const { kept } = authProvider;
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const newClient = () => new Client({ name: "test", version: "1.0.0" });
  const first = transport();
  await assert.rejects(newClient().connect(first), UnauthorizedError);

  /** `landing` is where the browser was sent. */
  async function finish(landing) {
    const { searchParams } = new URL(landing);
    assert.equal(searchParams.get("state"), kept.state);
    await first.finishAuth(searchParams);
    const client = newClient();
    await client.connect(transport());
    t.after(() => client.close());
    async function rows(query) {
      const args = { query, response_format: "json" };
      const result = await client.callTool({ name: toolName("execute_sql"), arguments: args });
      assert.ok(!result.isError, result.content[0].text);
      return result.structuredContent.rows;
    }
    return { rows, kept };
  }
  return { page: kept.page, kept, finish };
}

/** Opens the built-in page. `send` submits its form, once. */
export async function openForm(page, headers) {
  const response = await fetch(page, { redirect: "manual", headers });
  const html = await response.text();
  assert.equal(response.status, 200, html);
  const handle = html.match(/name="handle" value="([^"]+)"/)[1];
  const [cookie] = response.headers.get("set-cookie").split(";");
  const send = (fields, more) =>
    fetch(new URL("/authorize", page), {
      method: "POST",
      redirect: "manual",
      headers: { Cookie: cookie, ...headers, ...more },
      body: new URLSearchParams({ handle, decision: "allow", ...fields }),
    });
  return { html, send };
}

/** From a bare URL to a client that is connected through the built-in sign-in. */
export async function signIn(t, url, token, options) {
  const attempt = await beginSignIn(t, url, { redirect: "http://localhost:1/back", ...options });
  const answer = await (await openForm(attempt.page)).send({ token });
  assert.equal(answer.status, 303, await answer.text());
  const landing = answer.headers.get("location");
  return { ...(await attempt.finish(landing)), landing };
}
