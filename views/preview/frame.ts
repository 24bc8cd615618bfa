// One call of a tool, with its view in a sandboxed frame behind the official bridge.
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import {
  AppBridge,
  getToolUiResourceUri,
  type McpUiHostContext,
  type McpUiTheme,
  PostMessageTransport,
} from "@modelcontextprotocol/ext-apps/app-bridge";
import { html, setChildren } from "../shared/dom.ts";
import { save } from "./save.ts";

export interface Call {
  tool: Tool;
  input: Record<string, unknown>;
  /** Whether to drop the result's `_meta`, as some hosts do. */
  dropsMeta: boolean;
  /** Whether to offer `ui/download-file`, which some hosts lack. */
  savesFiles: boolean;
}

const MOST_HEIGHT = 720;
const MOST_START_MS = 10_000;

/**
 * Calls the server with the key from after the address's `#`, which no request or Referer carries.
 */
export async function rpc<T>(method: string, params: object = {}): Promise<T> {
  const response = await fetch("/rpc", {
    method: "POST",
    headers: { "Content-Type": "application/json", "Preview-Key": location.hash.slice(1) },
    body: JSON.stringify({ method, params }),
  });
  if (!response.ok) throw new Error(await response.text());
  const { result, error } = await response.json();
  if (error) throw new Error(error.message);
  return result;
}

export class Frame {
  #holder: HTMLElement;
  #bridge: AppBridge | undefined;
  #calls = 0;
  #context: McpUiHostContext = {
    displayMode: "inline",
    availableDisplayModes: ["inline", "fullscreen"],
    containerDimensions: { maxHeight: MOST_HEIGHT },
  };

  constructor(holder: HTMLElement) {
    this.#holder = holder;
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.#change({ displayMode: "inline" });
    });
  }

  setTheme(theme: McpUiTheme): void {
    this.#change({ theme });
  }

  /** Gives the result, once the view has it, or nothing if a later call has taken its place. */
  async show(call: Call): Promise<CallToolResult | undefined> {
    const number = ++this.#calls;
    const isLatest = (): boolean => number === this.#calls;
    try {
      const result = await this.#run(call, isLatest);
      return isLatest() ? result : undefined;
    } catch (error) {
      if (!isLatest()) return undefined;
      this.#change({ displayMode: "inline" });
      if (!this.#bridge) setChildren(this.#holder);
      throw error;
    }
  }

  async #run(
    { tool, input, dropsMeta, savesFiles }: Call,
    isLatest: () => boolean,
  ): Promise<CallToolResult | undefined> {
    const call = async (params: object): Promise<CallToolResult> => {
      const result = await rpc<CallToolResult>("tools/call", params);
      return dropsMeta ? { ...result, _meta: undefined } : result;
    };
    const earlier = this.#bridge;
    this.#bridge = undefined;
    await earlier?.teardownResource({}, { timeout: 1000 }).catch(() => {});
    await earlier?.close();
    const address = `/view?${new URLSearchParams({ uri: getToolUiResourceUri(tool) ?? "" })}`;
    await checkPage(address);
    if (!isLatest()) return undefined;

    const frame = html("iframe", { sandbox: "allow-scripts", title: tool.title });
    setChildren(this.#holder, frame);
    const hostContext = { ...this.#context, toolInfo: { tool } };
    const bridge = new AppBridge(
      null,
      { name: "Preview", version: "1" },
      { serverTools: {}, ...(savesFiles && { downloadFile: {} }) },
      { hostContext },
    );
    bridge.oncalltool = call;
    if (savesFiles) bridge.ondownloadfile = save;
    bridge.onsizechange = ({ height = 0 }) => frame.style.setProperty("--height", `${height}px`);
    bridge.onrequestdisplaymode = async ({ mode }) => {
      this.#change({ displayMode: mode });
      return { mode };
    };
    const isReady = new Promise((resolve, reject) => {
      bridge.addEventListener("initialized", resolve);
      const failure = new Error("The view did not start. The browser's console may say why.");
      frame.onload = () => setTimeout(reject, MOST_START_MS, failure);
    });
    const view = frame.contentWindow as Window;
    await bridge.connect(new PostMessageTransport(view, view));
    frame.src = address;
    await isReady;
    if (!isLatest()) return undefined;
    this.#bridge = bridge;

    await bridge.sendToolInput({ arguments: input });
    const result = await call({ name: tool.name, arguments: input }).catch(async (error) => {
      await bridge.sendToolCancelled({ reason: error.message });
      throw error;
    });
    if (this.#bridge === bridge) await bridge.sendToolResult(result);
    return result;
  }

  #change(changes: McpUiHostContext): void {
    this.#context = { ...this.#context, ...changes };
    this.#holder.classList.toggle("fullscreen", this.#context.displayMode === "fullscreen");
    this.#bridge?.sendHostContextChange(changes);
  }
}

/** A frame does not say why its page failed to load, so the page is fetched first. */
async function checkPage(address: string): Promise<void> {
  const reason = await fetch(address).then(
    (response) => (response.ok ? undefined : response.text()),
    () => "The preview's server does not answer. Is `npm start` still running?",
  );
  if (reason !== undefined) throw new Error(`The view could not be loaded. ${reason}`);
}
