// Before MCP 2026-07-28, a server asks a client's user by a request of its own. The Worker cannot send
// one, so it gives us its form, and we repeat the call with the answer in a header.
import { randomUUID } from "node:crypto";

const HEADER = "Mcp-Approval-Form";

export class Forms {
  #canShow = false;
  #knowsModes = false;
  /** @type {Map<unknown, (answer: any) => void>} */
  #waiting = new Map();
  #send;

  /** @param {(message: object) => void} send */
  constructor(send) {
    this.#send = send;
  }

  /** @param {any} params Those of the client's `initialize`. */
  meet(params) {
    const modes = params?.capabilities?.elicitation;
    // With no mode named, the capability means forms.
    this.#canShow = Boolean(modes) && Boolean(modes.form || !modes.url);
    this.#knowsModes = params?.protocolVersion >= "2025-11-25";
  }

  /** @returns {Record<string, string>} The headers with which a call can be given a form. */
  offer() {
    return this.#canShow ? { [HEADER]: "ask" } : {};
  }

  /**
   * Says whether `message` was the answer to a form of ours, even to one that is no longer awaited.
   * @param {any} message
   */
  take(message) {
    if (message?.method !== undefined || !String(message?.id).startsWith("form-")) return false;
    this.#waiting.get(message.id)?.(message);
    return true;
  }

  /**
   * Shows the form in a result, and gives the headers with which to repeat the call. If the client
   * fails to show it, there are none, and the call then gets a link.
   * @param {any} result
   * @returns {{headers: Promise<Record<string, string>>, cancel: () => void}}
   */
  show({ inputRequests, requestState }) {
    const id = `form-${randomUUID()}`;
    const { method, params } = inputRequests.approval;
    const mode = this.#knowsModes ? params.mode : undefined;
    const answered = new Promise((resolve) => this.#waiting.set(id, resolve));
    this.#send({ jsonrpc: "2.0", id, method, params: { ...params, mode } });
    const headers = answered.then(({ result }) => {
      this.#waiting.delete(id);
      const isAccepted = result?.action === "accept" && result.content?.approve === true;
      const answer = `${isAccepted ? "accept" : "decline"} ${requestState}`;
      return Object.fromEntries(result ? [[HEADER, answer]] : []);
    });
    const cancel = () => {
      this.#waiting.delete(id);
      this.#send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
    };
    return { headers, cancel };
  }
}
