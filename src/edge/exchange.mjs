// One request and its response, each crossing to or from Rust in a single call.

export class Exchange {
  #request;
  /** @type {PromiseWithResolvers<Response>} */
  #response = Promise.withResolvers();

  /** @param {Request & {bytes(): Promise<Uint8Array>}} request */
  constructor(request) {
    this.#request = request;
  }

  /**
   * A line each for the method, the URL and the headers. One that is there starts with a colon.
   * @param {string[]} headerNames
   */
  head(headerNames) {
    const { method, url, headers } = this.#request;
    let lines = `${method}\n${url}`;
    for (const name of headerNames) {
      const value = headers.get(name);
      lines += value === null ? "\n" : `\n:${value}`;
    }
    return lines;
  }

  wholeBody() {
    return this.#request.bytes();
  }

  bodyStream() {
    return this.#request.body;
  }

  /**
   * @param {number} status
   * @param {Headers} headers The response gets a copy.
   * @param {string} requestId
   * @param {Uint8Array | undefined} body A view of the module's memory, which is soon reused.
   */
  respond(status, headers, requestId, body) {
    try {
      headers.set("x-request-id", requestId);
      this.#response.resolve(new Response(body?.slice(), { status, headers }));
    } catch (error) {
      this.#response.reject(error);
    }
  }

  /**
   * When a client hangs up, the runtime abandons its request without dropping our future, whose
   * memory would be lost for good. Under `waitUntil` the call runs to its end.
   * @param {{waitUntil(promise: Promise<unknown>): void}} context
   * @param {Promise<void>} work
   */
  responseOf(context, work) {
    context.waitUntil(work);
    work.catch(this.#response.reject);
    return this.#response.promise;
  }
}
