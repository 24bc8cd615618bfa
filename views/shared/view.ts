// What every view does: follow the host's theme and size, find its data, and show the other states.
import "./base.css";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { button, type Child, html, iconButton, setChildren } from "./dom.ts";
import { type Arguments, Host } from "./host.ts";
import { moreSign } from "./scroll.ts";

/** What the server adds to any result. */
export interface Result {
  database?: string;
  notes?: string[];
}

export interface View<Data> {
  /**
   * The tool's name without its prefix. The tool must only read, since the view may call it again.
   */
  tool: string;
  /** The name of a list that valid data always has. */
  list: keyof Data & string;
  loading: string;
  /** Whether repeating this call is so costly that a person must ask for it. */
  isCostly?(input: Arguments): boolean;
  draw(data: Data, root: HTMLElement): void;
}

const INLINE_HEIGHT = 720;
const EXPAND = "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4";

export const host = new Host();
const root = html("main");
const fullscreen = iconButton("Full screen", EXPAND, () => host.toggleFullscreen().catch(() => {}));

let call: { tool: string; input: Arguments } | undefined;

/** Whether the host lets the view repeat the call that it shows. */
export function canRepeat(): boolean {
  return call !== undefined && host.capabilities.serverTools !== undefined;
}

/**
 * Repeats the call, for the data that its `_meta` held or for a file. The server then answers with
 * that alone, as JSON text, within the view's budget and not the model's.
 */
export async function repeatFor(wanted: "data" | "file"): Promise<unknown> {
  if (!call) throw new Error("The host has not said what was called.");
  const { content } = await host.callTool(call.tool, { ...call.input, for_view: wanted });
  return JSON.parse(content.map((block) => (block.type === "text" ? block.text : "")).join(""));
}

export async function start<Data>(view: View<Data>): Promise<void> {
  const ifValid = (data: unknown): Data | undefined =>
    Array.isArray(Object(data)[view.list]) ? (data as Data) : undefined;

  function draw(data: Data | undefined, result: CallToolResult, offer?: Child): void {
    showState("text", "This result is shown as text.", offer, textOf(result));
    if (data) view.draw(data, root);
  }

  async function repeat(result: CallToolResult): Promise<void> {
    showState("loading", view.loading);
    const again = await repeatFor("data").catch(() => undefined);
    draw(ifValid(again) ?? ifValid(result.structuredContent), result);
  }

  function onResult(result: CallToolResult): void {
    // Some hosts drop a result's `_meta`. What the model reads will do, unless that was cut.
    const own = ifValid(result._meta?.[`${SERVER_NAME}/view`]);
    const models = ifValid(result.structuredContent);
    const isWhole = models !== undefined && !Object(models).truncated;
    if (result.isError) {
      showState("error", "There is nothing to draw.", textOf(result));
    } else if (own || isWhole || !canRepeat()) {
      draw(own ?? models, result);
    } else if (view.isCostly?.(call?.input ?? {})) {
      const offer = button("Run it again, to draw it", () => repeat(result));
      draw(models, result, offer);
    } else {
      repeat(result);
    }
  }

  document.body.append(root);
  showState("loading", view.loading);
  host.addEventListener("change", followHost);
  // The host cannot see a key that is pressed in the view.
  addEventListener("keydown", ({ key, defaultPrevented }) => {
    if (key === "Escape" && !defaultPrevented && host.isFullscreen) fullscreen.click();
  });
  await host.connect(view.tool, {
    onInput(input) {
      call = { tool: TOOL_PREFIX + view.tool, input };
    },
    onResult,
    onCancelled: () => showState("empty", "The call was cancelled."),
  });
  // A browser may run no observer in a frame that has no height yet.
  reportHeight();
  new ResizeObserver(reportHeight).observe(root);
}

/** A canvas keeps the colours that it was drawn with, and the width decides how bars lie. */
export function onNewLook(redraw: () => void): void {
  host.addEventListener("change", redraw);
  let width = innerWidth;
  window.onresize = () => {
    if (innerWidth !== width) redraw();
    width = innerWidth;
  };
}

export function showState(
  kind: "loading" | "empty" | "error" | "text",
  message: string,
  ...more: Child[]
): void {
  const role = kind === "error" ? "alert" : "status";
  setChildren(root, html("div", { class: `state ${kind}`, role }, html("p", {}, message), ...more));
}

export function header(title: string, facts: Child[], data: Result): HTMLElement {
  const parts = [data.database, ...facts].filter(Boolean).map((fact) => html("span", {}, fact));
  const text = html("div", {}, html("h1", {}, title), html("p", { class: "facts" }, ...parts));
  return html("header", {}, text, fullscreen);
}

/** Notes are Markdown, of which only code needs drawing. */
export function withCode(note: string): Child[] {
  return note.split("`").map((part, n) => (n % 2 ? html("code", {}, part) : part));
}

export function noteList(notes: string[] = []): Child {
  const item = (note: string): HTMLElement => html("li", {}, ...withCode(note));
  if (notes.length === 0) return null;
  const box = html("div", { class: "notes", tabindex: 0 }, html("ul", {}, ...notes.map(item)));
  box.append(moreSign(box));
  return box;
}

function textOf({ content = [] }: CallToolResult): HTMLElement {
  return html(
    "pre",
    { tabindex: 0 },
    ...content.map((block) => block.type === "text" && block.text),
  );
}

function reportHeight(): void {
  if (!host.isFullscreen) host.reportHeight(Math.ceil(root.getBoundingClientRect().height));
}

function followHost(): void {
  const { theme, styles, safeAreaInsets: insets, availableDisplayModes } = host.context;
  const page = document.documentElement;
  page.removeAttribute("style");
  page.style.colorScheme = theme ?? "light dark";
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    if (name.startsWith("--") && value) page.style.setProperty(name, value);
  }
  const size: { height?: number; maxHeight?: number } = host.context.containerDimensions ?? {};
  const fills = host.isFullscreen || size.height !== undefined;
  root.classList.toggle("fills", fills);
  root.style.maxHeight = fills
    ? ""
    : `${Math.min(size.maxHeight ?? INLINE_HEIGHT, INLINE_HEIGHT)}px`;
  root.style.padding = insets
    ? `${insets.top}px ${insets.right}px ${insets.bottom}px ${insets.left}px`
    : "";
  fullscreen.hidden = !availableDisplayModes?.includes("fullscreen");
  fullscreen.setAttribute("aria-pressed", String(host.isFullscreen));
}
