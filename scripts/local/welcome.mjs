// What `npm start` prints once the server is up.
import { SERVER_NAME, TOOL_PREFIX } from "../lib/identity.mjs";

/** @typedef {Omit<import("./modes.mjs").Deployment, "vars">} Deployment */

export const EXAMPLE_CALL = {
  name: `${TOOL_PREFIX}execute_sql`,
  arguments: { query: "SELECT current_database(), current_user, now()" },
};

/**
 * @param {string} url
 * @param {Deployment} deployment
 */
export function welcome(url, deployment) {
  const { headers, body } = exampleRequest(deployment);
  const server = { type: "http", url, headers: { Authorization: headers.Authorization } };
  const curl = [
    `curl -s ${url}`,
    ...Object.entries(headers).map(([name, value]) => `-H ${shellQuote(`${name}: ${value}`)}`),
    `-d ${shellQuote(body)}`,
  ];
  return [
    "",
    ...deployment.notes,
    "",
    `URL: ${url}`,
    ...Object.entries(deployment.tokens).map(([label, token]) => `${label}: ${token}`),
    "",
    "Client config:",
    JSON.stringify({ mcpServers: { [SERVER_NAME]: server } }, null, 2),
    "",
    "Try it:",
    curl.join(" "),
    "",
  ].join("\n");
}

/**
 * Makes the example call, and returns the server's explanation if it fails.
 * @param {string} url
 * @param {Deployment} deployment
 */
export async function exampleFailure(url, deployment) {
  const response = await fetch(url, { method: "POST", ...exampleRequest(deployment) });
  const text = await response.text();
  if (!response.ok) return `HTTP ${response.status}. The log line above has the cause.`;
  const { result, error } = JSON.parse(text);
  return result?.isError ? String(result.content[0].text) : error?.message;
}

/** @param {Deployment} deployment */
function exampleRequest({ tokens, exampleCall }) {
  return {
    headers: {
      Authorization: `Bearer ${Object.values(tokens)[0]}`,
      "Content-Type": "application/json",
      Accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: exampleCall }),
  };
}

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
