// The runtime's sockets and byte streams, one call for each thing that Rust does with them.
import { connect } from "cloudflare:sockets";

/** @typedef {ReturnType<typeof connect>} RawSocket */

// Most replies are small, and large buffers make the garbage collector run often.
const FIRST_BUFFER_BYTES = 4 * 1024;
const LARGE_BUFFER_BYTES = 128 * 1024;

/** Reads a byte stream through one buffer, so that a long stream leaves no garbage behind. */
export class ByteReader {
  #reader;
  #buffer = new ArrayBuffer(FIRST_BUFFER_BYTES);

  /** @param {ReadableStream} stream */
  constructor(stream) {
    this.#reader = stream.getReader({ mode: "byob" });
  }

  /** Gives no bytes at the end of the stream. The next read overwrites the last one's. */
  async read() {
    const { value } = await this.#reader.read(new Uint8Array(this.#buffer));
    if (!value) return;
    // The read took our buffer, and `value` is a view of the same memory.
    const isOutgrown =
      value.length === FIRST_BUFFER_BYTES && value.buffer.byteLength === FIRST_BUFFER_BYTES;
    this.#buffer = isOutgrown ? new ArrayBuffer(LARGE_BUFFER_BYTES) : value.buffer;
    return value;
  }

  release() {
    this.#reader.releaseLock();
  }
}

/** It need not be open yet: writes wait for that, and reads report a failure. */
export class Socket {
  #raw;
  #writer;
  /** @type {ByteReader | undefined} */
  #reader;
  /** @type {((reason: string) => void) | undefined} */
  #abandonWait;

  /** @param {{connect(): RawSocket}} hyperdrive */
  static through(hyperdrive) {
    return new Socket(hyperdrive.connect());
  }

  /**
   * @param {string} hostname
   * @param {number} port
   * @param {boolean} mayStartTls
   */
  static to(hostname, port, mayStartTls) {
    const secureTransport = mayStartTls ? "starttls" : "off";
    return new Socket(connect({ hostname, port }, { secureTransport }));
  }

  /** @param {RawSocket} raw */
  constructor(raw) {
    this.#raw = raw;
    this.#writer = raw.writable.getWriter();
  }

  read() {
    // Made only now, while the server is busy with our first message.
    this.#reader ??= new ByteReader(this.#raw.readable);
    return this.#untilClosed(this.#reader.read());
  }

  /** @param {Uint8Array} bytes A view of the module's memory, which is soon reused. */
  write(bytes) {
    return this.#untilClosed(this.#writer.write(bytes.slice()));
  }

  startTls() {
    this.#writer.releaseLock();
    this.#reader?.release();
    this.#reader = undefined;
    this.#raw = this.#raw.startTls();
    this.#writer = this.#raw.writable.getWriter();
    return this.#untilClosed(this.#raw.opened);
  }

  close() {
    // Reads and writes report a broken socket. Left alone, this would be logged as uncaught.
    this.#raw.close().catch(() => {});
    this.#abandonWait?.("the socket was closed");
  }

  /**
   * Rust frees the callbacks on a promise only when it settles, and the runtime's may never do so.
   * @param {Promise<unknown>} wait
   */
  #untilClosed(wait) {
    this.#abandonWait?.("the wait was given up");
    return new Promise((resolve, reject) => {
      this.#abandonWait = reject;
      wait.then(resolve, reject);
    });
  }
}
