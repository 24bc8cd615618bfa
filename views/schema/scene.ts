// The elements of a layout, for the screen and for a file.
import { svg } from "../shared/dom.ts";
import { drawBox } from "./box.ts";
import type { Layout } from "./layout.ts";
import { drawLine } from "./line.ts";
import { type Relation, relationsAmong, type Table } from "./model.ts";

export interface Scene {
  tables: Map<Table, SVGGElement>;
  lines: Map<Relation, SVGGElement>;
  /** Every element, from the back to the front. */
  all: SVGElement[];
}

export function sceneOf(layout: Layout): Scene {
  const tables = new Map([...layout.boxes].map(([table, box]) => [table, drawBox(box)]));
  const relations = relationsAmong([...tables.keys()]);
  const lines = new Map(relations.map((one) => [one, drawLine(one, layout)]));
  const frames = layout.frames.flatMap(({ title, x, y, w, h, titleSize }) => [
    svg("rect", { class: "group", x, y, width: w, height: h, rx: 14 }),
    svg(
      "text",
      { class: "group-title", x: x + 24, y: y + 14 + titleSize, "font-size": titleSize },
      title,
    ),
  ]);
  return { tables, lines, all: [...frames, ...lines.values(), ...tables.values()] };
}
