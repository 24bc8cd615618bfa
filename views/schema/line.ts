// One relation's line, in crow's foot notation.
import { svg } from "../shared/dom.ts";
import { type Box, heightOf } from "./box.ts";
import type { Lane } from "./lanes.ts";
import type { Layout } from "./layout.ts";
import { type Relation, tellingPair } from "./model.ts";

/** Where a line meets a box. `side` is 1 on its right, and -1 on its left. */
interface End {
  x: number;
  y: number;
  side: number;
}

/** The length of the straight piece that carries the crow's foot or other sign at a line's end. */
const STUB = 16;
/** Lines that would lie on each other are spread over at most this height. */
const SPREAD = 22;

export function drawLine(relation: Relation, layout: Layout): SVGGElement {
  const [child, parent] = [relation.child, relation.parent].map((table) =>
    layout.boxes.get(table),
  ) as [Box, Box];
  const [childColumn, parentColumn] = tellingPair(relation);
  const apart =
    Number(child.x > parent.x + parent.w + STUB) - Number(parent.x > child.x + child.w + STUB);
  const one = endOf(parent, parentColumn, apart || 1);
  const many = endOf(child, childColumn, -apart || 1);
  const shift = shiftOf(relation, layout);
  if (child === parent && one.y === many.y) {
    // Loops are nested.
    one.y -= 8 + shift / 2;
    many.y += 8 + shift / 2;
  } else {
    one.y += shift;
    many.y += shift;
  }

  const lanes = layout.lanes.get(relation)?.map((lane) => ({ ...lane, y: lane.y + shift / 2 }));
  const course =
    lanes && apart ? along(lanes, apart > 0 ? [one, many] : [many, one]) : direct(one, many);
  const signs = [
    relation.nullable ? ring(one) : "",
    bar(one),
    relation.one_to_one ? bar(many) : foot(many),
  ];
  const reach = lanes || child === parent ? "" : "far";
  return svg(
    "g",
    { class: `relation ${reach} ${relation.inferred ? "inferred" : ""}` },
    svg("title", {}, describe(relation)),
    svg("path", { class: "course", d: course }),
    svg("path", { class: "signs", d: signs.join("") }),
  );
}

/** Gives how far a line moves up or down, to stay clear of others that join the same two places. */
function shiftOf(relation: Relation, { boxes }: Layout): number {
  const placesOf = (key: Relation): string => {
    const [from, to] = tellingPair(key);
    const place = (table: Relation["child"], column?: string): string => {
      const box = boxes.get(table);
      return `${table.id} ${box && heightOf(box, column)}`;
    };
    return [place(key.child, from), place(key.parent, to)].sort().join();
  };
  const { child, parent } = relation;
  const between = child.relations.filter((key) => key.child === parent || key.parent === parent);
  const twins = between.filter((key) => placesOf(key) === placesOf(relation));
  const step = Math.min(12, SPREAD / (twins.length - 1));
  return (twins.indexOf(relation) - (twins.length - 1) / 2) * step;
}

function describe({ child, parent, on, inferred, same_row }: Relation): string {
  const pairs = on.map(([from, to]) => `${child.label}.${from} → ${parent.label}.${to}`);
  return pairs.join(", ") + (inferred ? " (inferred)" : same_row ? " (same row)" : "");
}

function endOf(box: Box, column: string | undefined, side: number): End {
  return { x: side > 0 ? box.x + box.w : box.x, y: heightOf(box, column), side };
}

/**
 * Draws a line that is level beside the boxes, and curves only in the gaps between their columns.
 */
function along(lanes: Lane[], [left, right]: [End, End]): string {
  let [x, y] = [Math.max(left.x + STUB, lanes[0]?.right ?? 0), left.y];
  let path = `M${left.x} ${y}H${x}`;
  const last = {
    left: Math.min(right.x - STUB, lanes.at(-1)?.left ?? right.x),
    right: right.x,
    y: right.y,
  };
  for (const lane of [...lanes.slice(1, -1), last]) {
    const middle = (x + lane.left) / 2;
    path += `C${middle} ${y} ${middle} ${lane.y} ${lane.left} ${lane.y}H${lane.right}`;
    [x, y] = [lane.right, lane.y];
  }
  return path;
}

function direct(from: End, to: End): string {
  const [start, stop] = [from.x + from.side * STUB, to.x + to.side * STUB];
  const pull = Math.min(160, 10 + Math.hypot(stop - start, to.y - from.y) / 4);
  const curve = `${start + from.side * pull} ${from.y} ${stop + to.side * pull} ${to.y} ${stop} ${to.y}`;
  return `M${from.x} ${from.y}H${start}C${curve}H${to.x}`;
}

function bar({ x, y, side }: End): string {
  return `M${x + side * 6} ${y - 4.5}v9`;
}

function ring({ x, y, side }: End): string {
  return `M${x + side * 12 - 3} ${y}a3 3 0 1 0 6 0a3 3 0 1 0-6 0`;
}

function foot({ x, y, side }: End): string {
  return `M${x} ${y - 5}L${x + side * 10} ${y}zM${x} ${y + 5}L${x + side * 10} ${y}zM${x} ${y}h${side * 10}`;
}
