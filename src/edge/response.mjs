// The body of a streamed response.

/**
 * Writes through one buffer. A stream that is fed from JavaScript, as `worker` makes, leaves each
 * chunk to the garbage collector, and some 30 MB of them pile up.
 */
export class ByteWriter {
  #stream = new IdentityTransformStream();
  #writer = this.#stream.writable.getWriter();
  #buffer = new Uint8Array(0);
  #isWhole = false;
  /** @type {((reason: string) => void) | undefined} */
  #abandonWait;

  body() {
    return this.#stream.readable;
  }

  /**
   * Settles once the runtime has taken the bytes. Rust frees the callbacks on a promise only then,
   * and after a hang-up the runtime's may never settle.
   * @param {Uint8Array} bytes A view of the module's memory, which is soon reused.
   */
  write(bytes) {
    if (this.#buffer.length < bytes.length) this.#buffer = new Uint8Array(bytes.length);
    this.#buffer.set(bytes);
    return new Promise((resolve, reject) => {
      this.#abandonWait = reject;
      this.#writer.write(this.#buffer.subarray(0, bytes.length)).then(resolve, reject);
    });
  }

  finish() {
    this.#isWhole = true;
    this.#writer.close().catch(() => {});
  }

  /** @param {string} reason */
  failUnlessFinished(reason) {
    if (!this.#isWhole) this.#writer.abort(new Error(reason)).catch(() => {});
    this.#abandonWait?.(reason);
  }
}
