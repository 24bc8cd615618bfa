// MCP over stdio: each line in is one POST to the Worker, and each reply is one line out.
import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Forms } from "./forms.mjs";
import { post } from "./post.mjs";

const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
// Each takes a connection to the database. Further calls wait their turn.
const MOST_CALLS_AT_ONCE = 20;
// workerd closes an idle socket after 5 s, and a call that met that close would be lost.
const KEEP_SOCKET_MS = 3_000;
// The largest request that any deployment takes.
const MOST_LINE_BYTES = 8 * 1024 * 1024;
// For `printf ... | command`. A client that closes stdin waits about as long for us to exit.
const LAST_REPLIES_MS = 3_000;

/**
 * Returns when stdin has ended.
 * @param {import("./post.mjs").Target} target
 */
export async function bridge(target) {
  const agent = new Agent({
    maxSockets: MOST_CALLS_AT_ONCE,
    keepAlive: true,
    timeout: KEEP_SOCKET_MS,
  });
  /** @type {Set<{id: unknown, cancel: () => void, done: Promise<unknown>}>} */
  const open = new Set();
  /** @type {string | undefined} */
  let agreedVersion;
  const forms = new Forms((message) => process.stdout.write(`${JSON.stringify(message)}\n`));

  /** @param {Buffer} line */
  function forward(line) {
    // Only read: the Worker gets the bytes, so that no number is rounded on the way.
    const message = parse(String(line).trim());
    if (message?.method === "notifications/cancelled") {
      for (const call of open)
        if (call.id === message.params?.requestId && open.delete(call)) call.cancel();
      return;
    }
    if (forms.take(message)) return;
    if (message?.method === "initialize") forms.meet(message.params);
    const headers = headersFor(message, agreedVersion);
    const isCall = message?.method === "tools/call" || Array.isArray(message);
    const offer = message?.method === "tools/call" && !headers["Mcp-Method"] ? forms.offer() : {};
    let cancelStep = () => {};
    /** @param {Record<string, string>} more */
    function send(more) {
      const options = { headers: { ...headers, ...more }, agent: isCall ? agent : undefined };
      const { reply, cancel } = post(target, line, options);
      cancelStep = cancel;
      return reply;
    }
    /** @type {Promise<unknown>} */
    const done = send(offer)
      .then((reply) => {
        const mayBeForm = Object.keys(offer).length > 0 && reply.text.includes('"input_required"');
        const result = mayBeForm ? parse(reply.text)?.result : undefined;
        if (!result?.inputRequests || !open.has(call)) return reply;
        const form = forms.show(result);
        cancelStep = form.cancel;
        return form.headers.then(send);
      })
      .then(({ text }) => {
        const answer =
          text.startsWith('{"error"') || message?.method === "initialize" ? parse(text) : undefined;
        agreedVersion = answer?.result?.protocolVersion ?? agreedVersion;
        // A refusal by HTTP's rules is no JSON-RPC.
        return typeof answer?.error === "string"
          ? errorLine(message, -32600, answer.message)
          : text;
      })
      .catch((error) =>
        errorLine(
          message,
          -32603,
          `The server did not answer (${error.code}), so the outcome is unknown.`,
        ),
      )
      .then((text) => open.delete(call) && text && process.stdout.write(`${text}\n`));
    const call = { id: message?.id, cancel: () => cancelStep(), done };
    open.add(call);
  }

  for await (const { line, isCut } of lines(process.stdin)) {
    if (isCut)
      process.stdout.write(
        `${errorLine(idAtEitherEnd(line), -32600, "The message is over 8 MiB.")}\n`,
      );
    else if (String(line.subarray(0, 1000)).trim()) forward(line);
  }
  await Promise.race([Promise.all([...open].map(({ done }) => done)), sleep(LAST_REPLIES_MS)]);
  for (const { cancel } of open) cancel();
  open.clear();
}

/**
 * Over HTTP, headers repeat parts of the body.
 * @param {any} message
 * @param {string | undefined} agreedVersion
 * @returns {Record<string, string>}
 */
function headersFor(message, agreedVersion) {
  const version = message?.params?._meta?.[VERSION_KEY];
  if (typeof version !== "string")
    return agreedVersion ? { "MCP-Protocol-Version": agreedVersion } : {};
  const printable = (/** @type {unknown} */ text) =>
    String(text)
      .replace(/[^!-~]/g, "?")
      .slice(0, 200);
  const name = message.method === "resources/read" ? message.params.uri : message.params.name;
  return {
    "MCP-Protocol-Version": printable(version),
    "Mcp-Method": printable(message.method),
    "Mcp-Name": `=?base64?${Buffer.from(String(name).slice(0, 5_000)).toString("base64")}?=`,
  };
}

/**
 * Empty for a notification, which gets no answer.
 * @param {any} request
 * @param {number} code
 * @param {string} message
 */
function errorLine(request, code, message) {
  if (request?.method && request.id === undefined) return "";
  return JSON.stringify({ jsonrpc: "2.0", id: request?.id ?? null, error: { code, message } });
}

/**
 * Clients write the id before the parameters or after them.
 * @param {Buffer} ends
 */
function idAtEitherEnd(ends) {
  const text = String(ends);
  const id = text.match(
    /^[^{]*\{[^{]*?"id"\s*:\s*("[^"]*"|\d+)|"id"\s*:\s*("[^"]*"|\d+)[^{}]*\}\s*$/,
  );
  return { id: parse(id?.[1] ?? id?.[2] ?? "") };
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Of a line that is too long, only the ends are kept. `readline` has no limit, and also breaks lines
 * at characters that JSON allows in a string.
 * @param {AsyncIterable<Buffer>} input
 */
async function* lines(input) {
  const END_BYTES = 500;
  /** @type {Buffer[]} */
  let pieces = [];
  let size = 0;
  /** @param {Buffer} piece */
  function add(piece) {
    size += piece.length;
    pieces.push(piece);
    if (size <= MOST_LINE_BYTES) return;
    const all = Buffer.concat(pieces);
    pieces = [all.subarray(0, END_BYTES), all.subarray(-END_BYTES)];
  }
  function take() {
    const taken = { line: Buffer.concat(pieces), isCut: size > MOST_LINE_BYTES };
    [pieces, size] = [[], 0];
    return taken;
  }
  for await (let chunk of input) {
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n")) {
      add(chunk.subarray(0, end));
      yield take();
      chunk = chunk.subarray(end + 1);
    }
    add(chunk);
  }
  yield take();
}
