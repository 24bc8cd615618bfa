// The few messages of MCP Apps that a view needs. The official class alone would take three
// quarters of a view's size, so only its types are used.
import type { CallToolResult } from "@modelcontextprotocol/client";
import type {
  McpUiDownloadFileRequest,
  McpUiDownloadFileResult,
  McpUiHostCapabilities,
  McpUiHostContext,
  McpUiInitializeRequest,
  McpUiInitializeResult,
} from "@modelcontextprotocol/ext-apps";

export type Arguments = Record<string, unknown>;

export interface Listener {
  onInput(input: Arguments): void;
  onResult(result: CallToolResult): void;
  onCancelled(): void;
}

interface Message {
  jsonrpc?: string;
  id?: number | string;
  method?: string;
  params?: Record<string, unknown>;
  result?: unknown;
  error?: { code: number; message: string };
}

/** The chat client that hosts the view. It dispatches `change` when the host's context changes. */
export class Host extends EventTarget {
  context: McpUiHostContext = {};
  capabilities: McpUiHostCapabilities = {};
  #waiting = new Map<Message["id"], (reply: Message) => void>();
  #lastId = 0;

  async connect(name: string, listener: Listener): Promise<void> {
    window.addEventListener("message", ({ source, data }: MessageEvent<Message | null>) => {
      if (source === window.parent && data?.jsonrpc === "2.0") this.#receive(data, listener);
    });
    const opening = await this.#request<McpUiInitializeResult>("ui/initialize", {
      appInfo: { name: `${SERVER_NAME} ${name}`, version: "1" },
      appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
      protocolVersion: "2026-01-26",
    } satisfies McpUiInitializeRequest["params"]);
    this.capabilities = opening.hostCapabilities ?? {};
    this.#update(opening.hostContext);
    this.#send({ method: "ui/notifications/initialized", params: {} });
  }

  get isFullscreen(): boolean {
    return this.context.displayMode === "fullscreen";
  }

  callTool(name: string, input: Arguments): Promise<CallToolResult> {
    return this.#request("tools/call", { name, arguments: input });
  }

  downloadFile(params: McpUiDownloadFileRequest["params"]): Promise<McpUiDownloadFileResult> {
    return this.#request("ui/download-file", params);
  }

  async toggleFullscreen(): Promise<void> {
    const wanted = { mode: this.isFullscreen ? "inline" : "fullscreen" };
    const { mode } = await this.#request<{ mode: "inline" }>("ui/request-display-mode", wanted);
    this.#update({ displayMode: mode });
  }

  reportHeight(height: number): void {
    this.#send({ method: "ui/notifications/size-changed", params: { height } });
  }

  #receive(message: Message, listener: Listener): void {
    const { id, method, params = {} } = message;
    if (method === undefined) this.#waiting.get(id)?.(message);
    else if (method === "ui/notifications/tool-input")
      listener.onInput({ ...Object(params.arguments) });
    else if (method === "ui/notifications/tool-result") listener.onResult(params as CallToolResult);
    else if (method === "ui/notifications/tool-cancelled") listener.onCancelled();
    else if (method === "ui/notifications/host-context-changed") this.#update(params);
    else if (method === "ui/resource-teardown" || method === "ping") this.#send({ id, result: {} });
    else if (id !== undefined)
      this.#send({ id, error: { code: -32601, message: "Unknown method" } });
  }

  #update(changes: McpUiHostContext | undefined): void {
    this.context = { ...this.context, ...changes };
    this.dispatchEvent(new Event("change"));
  }

  #request<T>(method: string, params: Record<string, unknown>): Promise<T> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ result, error }) => {
        this.#waiting.delete(id);
        if (error) reject(new Error(error.message));
        else resolve(result as T);
      });
      this.#send({ id, method, params });
    });
  }

  #send(message: Message): void {
    window.parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }
}
