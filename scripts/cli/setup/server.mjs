// The server itself, read-only and on the privileged login, for as long as setup runs.
import { randomUUID } from "node:crypto";
import { Failure } from "../../lib/failure.mjs";
import { callTool } from "../call-tool.mjs";
import { Log, makeFirstCalls } from "../first-call.mjs";
import { openTunnel } from "../tunnel.mjs";
import { startWorkerd } from "../workerd.mjs";

/** @typedef {(tool: string, args: object) => Promise<any>} CallTool A tool's error is a Failure. */

/**
 * Fails on a URL that the server would refuse, such as one whose parameters name another database.
 * @param {import("../connection-string.mjs").Connection} connection
 * @returns {Promise<CallTool>}
 */
export async function startServer(connection) {
  const token = randomUUID();
  const settings = {
    DATABASE_URL: await openTunnel(connection),
    MCP_AUTH_TOKEN: token,
    ALLOW_PRIVILEGED_LOGIN: "true",
    MAX_OUTPUT_CHARS: "5000000",
    STATEMENT_TIMEOUT_MS: "600000",
  };
  const log = new Log();
  let isListening = true;
  const { url, ended } = await startWorkerd(
    settings,
    undefined,
    (line) => isListening && log.write(line),
  );
  await Promise.race([makeFirstCalls({ url, token }, settings, log), ended]);
  isListening = false;

  return async (tool, args) => {
    const reply = callTool({ url, token }, tool, { ...args, response_format: "json" });
    const { text } = await Promise.race([reply, ended]);
    const { result, error } = JSON.parse(text);
    if (result?.structuredContent && !result.isError) return result.structuredContent;
    throw new Failure(result?.content[0].text ?? error?.message ?? text);
  };
}
