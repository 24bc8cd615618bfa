// What a deployment answers over HTTP, and the MCP revisions and resources that it offers.
import { fieldsOf } from "./fields.mjs";

const MODERN = "2026-07-28";
const HEADERS = [
  ...["allow", "cache-control", "content-type", "retry-after", "www-authenticate", "x-request-id"],
  ...["origin", "methods", "headers"].map((what) => `access-control-allow-${what}`),
];

const message = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
const opening = (protocolVersion) =>
  message("initialize", {
    protocolVersion,
    capabilities: {},
    clientInfo: { name: "test", version: "1" },
  });
export const modern = (method, capabilities = {}) => ({
  headers: { "MCP-Protocol-Version": MODERN, "Mcp-Method": method },
  body: message(method, {
    _meta: {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientCapabilities": capabilities,
    },
  }),
});

/** Each says how it differs from a ping to /mcp with a good token. */
const REQUESTS = {
  "POST /mcp": {},
  "POST /mcp/": { path: "/mcp/" },
  "POST /": { path: "/" },
  "POST /elsewhere": { path: "/elsewhere" },
  "POST /mcp?groups=unknown": { path: "/mcp?groups=unknown" },
  "GET /health": { method: "GET", path: "/health", headers: { Authorization: "" } },
  "OPTIONS /mcp": { method: "OPTIONS", headers: { Authorization: "" } },
  "GET /mcp": { method: "GET" },
  "DELETE /mcp": { method: "DELETE" },
  "no token": { headers: { Authorization: "" } },
  "a wrong token": { headers: { Authorization: "Bearer wrong" } },
  "a loopback origin": { headers: { Origin: "http://localhost:6274" } },
  "a foreign origin": { headers: { Origin: "https://app.example" } },
  "JSON not accepted": { headers: { Accept: "text/html" } },
  "a body of another type": { headers: { "Content-Type": "text/plain" } },
  "a body that is not JSON": { body: "{" },
  "a body of 600 KiB": { body: message("ping", { padding: "x".repeat(600 * 1024) }) },
  "a body of 700 KiB": { body: message("ping", { padding: "x".repeat(700 * 1024) }) },
  "a notification": { body: { jsonrpc: "2.0", method: "notifications/initialized" } },
  "a batch": { body: [message("ping"), { ...message("ping"), id: 2 }] },
  "an unknown method": { body: message("unknown") },
  "an unknown tool": { body: message("tools/call", { name: "unknown" }) },
  initialize: { body: opening("2025-11-25") },
  "server/discover": modern("server/discover"),
};

export async function send(server, { method = "POST", path = "/mcp", headers, body } = {}) {
  const json = typeof body === "string" ? body : JSON.stringify(body ?? message("ping"));
  const response = await fetch(new URL(path, server.url), {
    method,
    headers: {
      Authorization: `Bearer ${server.token}`,
      "Content-Type": "application/json",
      // A connection whose body was left unread cannot be used again.
      Connection: "close",
      ...headers,
    },
    body: method === "POST" ? json : undefined,
  });
  const text = await response.text();
  return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
}

export function summarise({ status, headers, body }) {
  // Newer revisions leave out an id that is null.
  const messages = [body || []].flat().map(({ id, ...rest }) => (id ? { id, ...rest } : rest));
  return {
    status,
    error: body.error?.code ?? body.error,
    headers: HEADERS.filter((name) => headers.has(name)),
    fields: fieldsOf(messages),
  };
}

export async function observeRoutes(server) {
  const routes = {};
  for (const [name, request] of Object.entries(REQUESTS)) {
    routes[name] = summarise(await send(server, request));
  }
  return routes;
}

export async function observeRevisions(server) {
  const { body } = await send(server, modern("server/discover"));
  const revisions = new Set(body.result.supportedVersions);
  for (const revision of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
    revisions.add((await server.rpc("initialize", opening(revision).params)).protocolVersion);
  }
  return [...revisions].sort();
}

export async function observeResources(server) {
  const { body } = await send(server, { body: message("resources/list") });
  const resources = {};
  for (const { uri, name, mimeType } of body.result?.resources ?? []) {
    const { contents } = await server.rpc("resources/read", { uri });
    // A view's address ends in a hash, and it answers under any.
    resources[uri.replace(/-[0-9a-f]+\.html$/, "")] = {
      name,
      mimeType,
      contents: fieldsOf(contents),
    };
  }
  return resources;
}
