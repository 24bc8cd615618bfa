// The few pieces of the Postgres wire protocol that the front needs.

export const SYNC = frame("S", "");

/** @param {string} sql */
export function query(sql) {
  return frame("Q", `${sql}\0`);
}

/**
 * @param {string} code
 * @param {string} message
 */
export function fatalError(code, message) {
  return frame("E", `SFATAL\0VFATAL\0C${code}\0M${message}\0\0`);
}

/** A startup message for protocol 3.0. It has no type byte. */
export function startup() {
  return frame("", "\0\x03\0\0user\0postgres\0database\0postgres\0\0");
}

/**
 * @param {Buffer} message
 * @returns {Record<string, string | undefined>}
 */
export function startupParameters(message) {
  const pairs = message.toString("utf8", 8).matchAll(/([^\0]+)\0([^\0]*)\0/g);
  return Object.fromEntries([...pairs].map(([, name, value]) => [name, value]));
}

/**
 * Whether the server's output ends with ReadyForQuery outside a transaction.
 * @param {Buffer} output
 */
export function endsIdle(output) {
  return output.subarray(-6).equals(frame("Z", "I"));
}

/**
 * Reads whole client messages. Those before the protocol is agreed have no type.
 * @param {AsyncIterable<Buffer>} socket
 * @returns {AsyncGenerator<{type: string, bytes: Buffer}>}
 */
export async function* clientMessages(socket) {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 5) {
      // An untyped message starts with its length, whose first byte is zero.
      const typeSize = pending[0] === 0 ? 0 : 1;
      const size = typeSize + pending.readUInt32BE(typeSize);
      if (size < 5) return;
      if (pending.length < size) break;
      yield { type: pending.toString("latin1", 0, typeSize), bytes: pending.subarray(0, size) };
      pending = pending.subarray(size);
    }
  }
}

/**
 * @param {string} type
 * @param {string} body
 */
export function frame(type, body) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(4 + Buffer.byteLength(body));
  return Buffer.concat([Buffer.from(type), length, Buffer.from(body)]);
}
