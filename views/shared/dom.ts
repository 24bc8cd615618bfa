// Every element is made here. A string can only become a text node or an attribute's value.

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

export function html<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<K extends keyof SVGElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[K] {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function setChildren(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function button(
  content: Child,
  onClick: () => void,
  attributes: Attributes = {},
): HTMLButtonElement {
  const element = html("button", { type: "button", ...attributes }, content);
  element.addEventListener("click", onClick);
  return element;
}

/** `path` is drawn on a grid of 16 by 16. */
export function icon(path: string): SVGSVGElement {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: path }));
}

export function iconButton(label: string, path: string, onClick: () => void): HTMLButtonElement {
  return button(icon(path), onClick, { class: "square", "aria-label": label, title: label });
}

let choices = 0;

/** Makes radio buttons that are drawn as one control. `labels` maps each value to its label. */
export function choice<T extends string>(
  label: string,
  labels: Partial<Record<T, string>>,
  chosen: T,
  onChange: (value: T) => void,
): HTMLElement {
  const name = `choice-${choices++}`;
  const options = (Object.keys(labels) as T[]).map((value) => {
    const input = html("input", { type: "radio", name, checked: value === chosen });
    input.addEventListener("change", () => onChange(value));
    return html("label", {}, input, html("span", {}, labels[value]));
  });
  return html("div", { class: "choice", role: "radiogroup", "aria-label": label }, ...options);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function filled<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  setChildren(element, ...children);
  return element;
}
