// A tool call of the command's own, as against one that it passes on for a client.
import { TOOL_PREFIX } from "../lib/identity.mjs";
import { post } from "./post.mjs";

/**
 * @param {import("./post.mjs").Target} target
 * @param {string} tool Its name without the prefix.
 * @param {object} args
 */
export function callTool(target, tool, args) {
  const params = { name: TOOL_PREFIX + tool, arguments: args };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  return post(target, body).reply;
}
