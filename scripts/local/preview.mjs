// Serves the page that previews the views. The Worker's token stays here: the page has a key of its
// own, which works from no other origin, and only for the tools that have a view.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { LOOPBACK, listen } from "../lib/ports.mjs";
import { pageOf } from "./views.mjs";

const INLINE_ONLY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
const PAGE_POLICY = `${INLINE_ONLY}; connect-src 'self'; frame-src 'self'; frame-ancestors 'none'`;
// What MCP Apps gives a view that asks for nothing, in an origin of its own.
const VIEW_POLICY = `${INLINE_ONLY}; img-src data:; frame-ancestors 'self'; sandbox allow-scripts`;

/** @typedef {{status?: number, type?: string, policy?: string, body: string}} Reply */

/**
 * @param {string} workerUrl
 * @param {string} token
 * @param {boolean} isDemo Whether the examples may use the demo's tables.
 */
export async function startPreview(workerUrl, token, isDemo) {
  const key = randomBytes(16).toString("hex");
  /** @type {Promise<string> | undefined} */
  let page;

  /**
   * @param {string} method
   * @param {unknown} params
   */
  async function forward(method, params) {
    const response = await fetch(workerUrl, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${token}`,
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    if (!response.ok) throw new Error(`The Worker answered with HTTP ${response.status}.`);
    return response.text();
  }

  /** @param {unknown} name */
  async function hasView(name) {
    /** @type {{name: string, _meta?: {ui?: {resourceUri?: string}}}[]} */
    const tools = JSON.parse(await forward("tools/list", {})).result.tools;
    return tools.some((tool) => tool.name === name && tool._meta?.ui?.resourceUri);
  }

  /**
   * @param {import("node:http").IncomingMessage} request
   * @returns {Promise<Reply>}
   */
  async function answer(request) {
    const { host = "", origin, "preview-key": given } = request.headers;
    // Another site's name can be made to lead to this address.
    if (![LOOPBACK, "localhost"].includes(host.replace(/:\d+$/, ""))) return refusal("Wrong host.");
    const { pathname, searchParams } = new URL(request.url ?? "/", `http://${host}`);
    const uri = searchParams.get("uri");
    if (pathname === "/") {
      page ??= pageOf("preview");
      return { type: "text/html", policy: PAGE_POLICY, body: await page };
    }
    if (pathname === "/view" && uri?.startsWith("ui://")) {
      const { result } = JSON.parse(await forward("resources/read", { uri }));
      if (result) return { type: "text/html", policy: VIEW_POLICY, body: result.contents[0].text };
    }
    if (pathname !== "/rpc") return { status: 404, body: "Not found." };

    if (origin !== `http://${host}` || !timingSafeEqual(digest(String(given)), digest(key))) {
      return refusal("Open the whole address that npm start printed. It changes with each start.");
    }
    const { method, params } = Object(await json(request));
    if (method === "tools/list" || (method === "tools/call" && (await hasView(params?.name)))) {
      return { type: "application/json", body: await forward(method, params) };
    }
    return refusal("The preview calls only the tools that have a view.");
  }

  const server = createServer(async (request, response) => {
    /** @type {Reply} */
    const reply = await answer(request).catch((error) => ({ status: 502, body: error.message }));
    response.writeHead(reply.status ?? 200, {
      "Content-Type": `${reply.type ?? "text/plain"}; charset=utf-8`,
      "Content-Security-Policy": reply.policy ?? "default-src 'none'",
      "Cache-Control": "no-store",
      "X-Content-Type-Options": "nosniff",
    });
    response.end(reply.body);
  });
  const port = await listen(server);
  return {
    url: `http://${LOOPBACK}:${port}/${isDemo ? "?demo" : ""}#${key}`,
    stop: () => server.close().closeAllConnections(),
  };
}

/** @param {string} body */
function refusal(body) {
  return { status: 403, body };
}

/** @param {string} text */
function digest(text) {
  return createHash("sha256").update(text).digest();
}
