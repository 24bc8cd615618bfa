// The page that `npm start` serves, to see the views without a chat client.
import type { Tool } from "@modelcontextprotocol/client";
import { getToolUiResourceUri, type McpUiTheme } from "@modelcontextprotocol/ext-apps/app-bridge";
import { choice, html, setChildren } from "../shared/dom.ts";
import "../shared/base.css";
import "./style.css";
import { ON_ANY_DATABASE, ON_THE_DEMO } from "./examples.ts";
import { Frame, rpc } from "./frame.ts";

const examples = new URLSearchParams(location.search).has("demo") ? ON_THE_DEMO : ON_ANY_DATABASE;
const holder = html("div", { class: "holder" });
const frame = new Frame(holder);
const query = html("textarea", { rows: 9, spellcheck: "false" });
const queryField = html("label", {}, "Query", query);
const others = html("textarea", { rows: 4, spellcheck: "false" });
const dropsMeta = html("input", { type: "checkbox" });
const savesFiles = html("input", { type: "checkbox", checked: true });
const problem = html("p", { class: "problem", role: "alert" });
const text = html("pre", { tabindex: 0 });

async function main(): Promise<void> {
  const { tools: all } = await rpc<{ tools: Tool[] }>("tools/list");
  const tools = all.filter((tool) => getToolUiResourceUri(tool)).reverse();
  // The load has the least to show at first, so it comes last.
  const isLoad = ({ name }: Tool): number => Number(name.endsWith("get_activity"));
  tools.sort((one, other) => isLoad(one) - isLoad(other));
  let [tool] = tools;
  if (!tool) throw new Error("None of this server's tools has a view.");

  function choose(name: string): void {
    tool = tools.find((one) => one.name === name);
    const { query: sql = "", ...rest } = examples[name.slice(TOOL_PREFIX.length)] ?? {};
    queryField.hidden = !tool?.inputSchema.properties?.query;
    query.value = sql;
    others.value = JSON.stringify(rest, null, 2);
    run();
  }

  async function run(): Promise<void> {
    setChildren(problem);
    setChildren(text);
    try {
      const input = {
        ...(!queryField.hidden && { query: query.value }),
        ...argumentsIn(others.value),
      };
      const result = await frame.show({
        tool: tool as Tool,
        input,
        dropsMeta: dropsMeta.checked,
        savesFiles: savesFiles.checked,
      });
      if (result)
        setChildren(text, ...result.content.map((block) => block.type === "text" && block.text));
    } catch (error) {
      report(error);
    }
  }

  const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const form = html(
    "form",
    {},
    html("h1", {}, `Views of ${SERVER_NAME}`),
    choice(
      "Tool",
      Object.fromEntries(tools.map(({ name, title }) => [name, title ?? name])),
      tool.name,
      choose,
    ),
    queryField,
    html("label", {}, "Arguments, as JSON", others),
    html("label", { class: "check" }, dropsMeta, "Drop _meta, as some hosts do"),
    html("label", { class: "check" }, savesFiles, "Let views save files"),
    html("button", { class: "run" }, "Run"),
    problem,
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  const widths = { "320px": "Phone", "390px": "Large phone", "760px": "Chat", "100%": "Wide" };
  const settings = html(
    "div",
    { class: "settings" },
    choice("Width", widths, "760px", (width) => holder.style.setProperty("--width", width)),
    choice("Theme", { light: "Light", dark: "Dark" }, theme, setTheme),
  );
  const model = html("details", {}, html("summary", {}, "What the model reads"), text);
  setChildren(document.body, form, html("section", {}, settings, holder, model));
  setTheme(theme);
  choose(tool.name);
}

function argumentsIn(typed: string): object {
  const value: unknown = JSON.parse(typed.trim() || "{}");
  if (value && typeof value === "object" && !Array.isArray(value)) return value;
  throw new Error('The arguments must be a JSON object, such as {"title": "Sales"}.');
}

function setTheme(theme: McpUiTheme): void {
  document.documentElement.style.colorScheme = theme;
  frame.setTheme(theme);
}

function report(error: unknown): void {
  setChildren(problem, error instanceof Error ? error.message : String(error));
}

document.body.append(problem);
window.addEventListener("hashchange", () => location.reload());
main().catch(report);
