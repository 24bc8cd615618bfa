// The deployment that is being checked, and how to talk to it.
import { post } from "../cli/post.mjs";
import { Failure } from "../lib/failure.mjs";
import { isWeak } from "./strength.mjs";

export const LEGACY = "2025-11-25";
export const MODERN = "2026-07-28";
const TIMEOUT_MS = 45_000;
const LONGEST_COMMON_FRAGMENT = 3;
const USAGE = "Usage: check URL [--admin], with the token in MCP_AUTH_TOKEN";

/** Something that is wrong with the deployment, and what to change. */
export class Problem extends Error {}

/** @param {string} text As an operator would paste it. */
export function readUrl(text = "") {
  const address = text.trim();
  const hasScheme = address.includes("://");
  const whole = hasScheme ? address : `https://${address}`;
  // The text is not repeated, since a database URL is a likely mistake.
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Failure(`The URL must be the Worker's, as in https://example.com/mcp.\n${USAGE}`, 2);
  }
  if (isLoopback(url) && !hasScheme) url.protocol = "http:";
  if (!isSafeToFetch(url)) {
    throw new Failure("Use https: over http, anyone on the way could read the token.", 2);
  }
  if (url.pathname === "/") url.pathname = "/mcp";
  return url;
}

/** @param {string} text */
export function readToken(text = "") {
  const token = text.trim().replace(/^Bearer\s+/i, "");
  if (!token) throw new Failure(`MCP_AUTH_TOKEN is not set.\n${USAGE}`, 2);
  if (/[^ -~]/.test(token)) {
    throw new Failure("MCP_AUTH_TOKEN holds a line break or a character that is not ASCII.", 2);
  }
  return token;
}

export class Endpoint {
  #token;
  /** Whether the last request's token was refused. */
  isChallenged = false;

  /**
   * @param {URL} url
   * @param {string} token
   */
  constructor(url, token) {
    this.url = url;
    this.#token = token;
    this.hasWeakToken = isWeak(token);
  }

  /**
   * The id never changes, so that a cache would take a repeated call for the same one.
   * @param {string} method
   * @param {object} params
   * @param {Record<string, string>} headers
   */
  post(method, params, headers) {
    return fetchOnce(this.url, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        ...headers,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
  }

  /**
   * @param {string} method
   * @param {{name?: string, [key: string]: unknown}} params
   * @returns {Promise<any>} The result.
   */
  async request(method, params = {}, revision = LEGACY) {
    /** @type {Record<string, string>} */
    const headers = { Authorization: `Bearer ${this.#token}`, "MCP-Protocol-Version": revision };
    let _meta;
    if (revision === MODERN) {
      Object.assign(headers, { "Mcp-Method": method }, params.name && { "Mcp-Name": params.name });
      _meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
      };
    }
    const response = await this.post(method, { ...params, _meta }, headers);
    this.isChallenged = response.status === 401;
    const reply = parse(response.body);
    if (reply?.result) return reply.result;
    throw new Problem(explain(response.status, response.headers, reply));
  }

  initialize() {
    const clientInfo = { name: "check", version: "1" };
    return this.request("initialize", { protocolVersion: LEGACY, capabilities: {}, clientInfo });
  }

  /**
   * Starts a tool's call, and returns a function that hangs up on it.
   * @param {object} params
   */
  startCall(params) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const { reply, cancel } = post({ url: this.url.href, token: this.#token }, body);
    // Hanging up fails the request, and that is meant.
    reply.catch(() => {});
    return cancel;
  }

  /**
   * Makes a server's words safe to print.
   * @param {string} text
   */
  printable(text) {
    // A token such as "a" is in every sentence, and masking it there would spell it out.
    const lead = this.#token.length > LONGEST_COMMON_FRAGMENT ? "" : "Bearer ";
    return text.replaceAll(lead + this.#token, `${lead}[token]`).replace(/[^\P{Cc}\n]/gu, " ");
  }
}

/** @param {URL} url */
const isLoopback = (url) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);

/** @param {URL} url */
export function isSafeToFetch(url) {
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url));
}

/**
 * Follows no redirect.
 * @param {URL} url
 * @param {RequestInit} init
 */
export async function fetchOnce(url, init) {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(url, { ...init, redirect: "manual", signal });
    return { status: response.status, headers: response.headers, body: await response.text() };
  } catch (error) {
    const { cause, message } = /** @type {Error & {cause?: NodeJS.ErrnoException}} */ (error);
    const reason = cause?.code ?? cause?.message ?? message;
    throw new Problem(`No answer from ${url.origin} (${reason}). Check the URL.`);
  }
}

/** @param {string} body */
export function parse(body) {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/**
 * @param {number} status
 * @param {Headers} headers
 * @param {any} reply Its error is a word at the HTTP level, and an object at the JSON-RPC level.
 */
function explain(status, headers, reply) {
  const error = reply?.error;
  if (status === 401) {
    return (
      "The token was refused. Set MCP_AUTH_TOKEN here to one of the Worker's, or give the Worker " +
      "this one with `wrangler secret put MCP_AUTH_TOKEN`. Each environment has its own."
    );
  }
  if (error === "server_misconfigured") {
    const id = headers.get("x-request-id");
    return `A setting is missing or wrong. The Worker's log names it under request id ${id}.`;
  }
  if (error === "forbidden") return `${reply.message} The rules are in ACCESS.`;
  if (status === 429) return "The rate limit was reached. Wait a minute, or raise it.";
  if (status >= 300 && status < 400) {
    return `The URL redirects to ${headers.get("location")}. Use the Worker's own address.`;
  }
  if (error?.code === -32020) {
    return `${error.message} Let any proxy in front pass the MCP-* and Mcp-* headers.`;
  }
  return `HTTP ${status}: ${error?.message ?? "this is no MCP answer. The endpoint is /mcp."}`;
}
