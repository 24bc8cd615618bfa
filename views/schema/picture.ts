// The diagram as an SVG file that needs nothing of this page.
import { html, svg } from "../shared/dom.ts";
import { widthOf } from "../shared/shorten.ts";
import type { Layout } from "./layout.ts";
import { sceneOf } from "./scene.ts";

const MARGIN = 48;
const CAPTION_LINE = 18;
const SHAPE_STYLES = ["fill", "stroke", "stroke-width", "stroke-dasharray"];
const TEXT_STYLES = ["fill", "font-size", "font-weight", "text-anchor"];
/** XML has no way to write these characters. */
const UNWRITABLE = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** `caption` goes under the drawing, so that a file of part of a schema still says that it is. */
export function pictureOf(layout: Layout, caption: string[]): string {
  const { fontFamily } = getComputedStyle(document.body);
  const widths = caption.map((line) => widthOf(line, `12px ${fontFamily}`));
  const width = Math.ceil(Math.max(layout.w, ...widths)) + 2 * MARGIN;
  const height = Math.ceil(layout.h) + 2 * MARGIN + caption.length * CAPTION_LINE;
  const lines = caption.map((line, place) =>
    svg("text", { class: "name", y: layout.h + 36 + place * CAPTION_LINE }, line),
  );
  const picture = svg(
    "svg",
    { width, height, viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` },
    svg("rect", { class: "body", x: -MARGIN, y: -MARGIN, width, height }),
    ...sceneOf(layout).all,
    ...lines,
  );
  picture.setAttribute("font-family", `${fontFamily}, sans-serif`);

  // Only an element on the page has computed styles.
  const holder = document.body.appendChild(html("div", { hidden: true }, picture));
  const rgbOf = colourReader();
  const styles = [...picture.querySelectorAll("rect, path, text")].map((element) => {
    const computed = getComputedStyle(element);
    const names = element.tagName === "text" ? TEXT_STYLES : SHAPE_STYLES;
    return {
      element,
      values: names.map((name) => [name, computed.getPropertyValue(name)] as const),
    };
  });
  holder.remove();
  for (const { element, values } of styles) {
    for (const [name, value] of values) {
      const isColour = (name === "fill" || name === "stroke") && value !== "none";
      element.setAttribute(name, isColour ? rgbOf(value) : value);
    }
  }
  for (const element of picture.querySelectorAll("*")) {
    for (const name of ["class", "role", "tabindex"]) element.removeAttribute(name);
  }
  return new XMLSerializer().serializeToString(picture).replace(UNWRITABLE, "\ufffd");
}

/** Drawing programs know none of the newer ways to write a colour, so a pixel is painted and read. */
function colourReader(): (colour: string) => string {
  const context = html("canvas").getContext("2d", { willReadFrequently: true });
  const known = new Map<string, string>();
  function read(colour: string): string {
    if (!context) return colour;
    for (const layer of [getComputedStyle(document.body).backgroundColor, colour]) {
      context.fillStyle = layer;
      context.fillRect(0, 0, 1, 1);
    }
    return `rgb(${context.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})`;
  }
  return (colour) => {
    const rgb = known.get(colour) ?? read(colour);
    known.set(colour, rgb);
    return rgb;
  };
}
