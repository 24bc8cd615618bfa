// Where the boxes go: dagre arranges each group, with parents on the left, and potpack the groups.
import { layout as arrange, Graph, type Point } from "@dagrejs/dagre";
import potpack from "potpack";
import { type Box, boxesOf } from "./box.ts";
import { type Group, groupsOf } from "./groups.ts";
import { type Lane, tighten } from "./lanes.ts";
import { type Detail, type Relation, relationsAmong, type Table } from "./model.ts";

export interface Area {
  x: number;
  y: number;
  w: number;
  h: number;
}

export interface Layout {
  boxes: Map<Table, Box>;
  frames: (Area & { title: string; titleSize: number })[];
  /**
   * Each line's lanes from left to right, including those of its ends. A line between groups has
   * none.
   */
  lanes: Map<Relation, Lane[]>;
  w: number;
  h: number;
}

/** With more groups than this, titles must be readable even where the tables are not. */
export const FEW_GROUPS = 4;
const BOX_GAP = 16;
const RANK_GAP = 64;
const FRAME_PADDING = 24;
const FRAME_GAP = 28;

/** `shape` is the width over the height of the space to fill. */
export function layoutOf(tables: Table[], detail: Detail, shape: number): Layout {
  const groups = groupsOf(tables);
  const titleSize = groups.length > FEW_GROUPS ? { names: 34, keys: 48, all: 64 }[detail] : 15;
  const graphs = groups.filter(({ isGrid }) => !isGrid).map((group) => asGraph(group, detail));
  const widest = Math.max(0, ...graphs.map(({ w }) => w));
  const grids = groups.filter(({ isGrid }) => isGrid);
  const parts = [
    ...graphs,
    ...grids.map((group) => asGrid(group, detail, shape, graphs.length === 1 ? widest : 0)),
  ];

  const framed = parts.map((part) => {
    const side = part.title ? FRAME_PADDING : 0;
    const top = part.title ? FRAME_PADDING + titleSize * 1.2 : 0;
    const width = Math.max(part.w, part.title.length * titleSize * 0.6);
    return { part, side, top, width: width + 2 * side, height: part.h + top + side };
  });
  // potpack aims at a square, so it is given a squeezed picture. Some squeezes waste less.
  const packings = [0.7, 0.85, 1, 1.2, 1.45].map((factor) => {
    const squeeze = shape * factor;
    const places = framed.map((frame) => {
      return {
        ...frame,
        x: 0,
        y: 0,
        w: (frame.width + FRAME_GAP) / squeeze,
        h: frame.height + FRAME_GAP,
      };
    });
    const { w, h } = potpack(places);
    return { places, squeeze, w: w * squeeze - FRAME_GAP, h: h - FRAME_GAP };
  });
  const extent = ({ w, h }: { w: number; h: number }): number => Math.max(w / shape, h);
  const { places, squeeze, w, h } = packings.reduce((a, b) => (extent(b) < extent(a) ? b : a));

  const whole: Layout = { boxes: new Map(), frames: [], lanes: new Map(), w, h };
  for (const { part, side, top, width, height, x, y } of places) {
    const [dx, dy] = [x * squeeze + side, y + top];
    if (part.title)
      whole.frames.push({ title: part.title, titleSize, x: x * squeeze, y, w: width, h: height });
    for (const box of part.boxes)
      whole.boxes.set(box.table, { ...box, x: box.x + dx, y: box.y + dy });
    for (const [relation, lanes] of part.lanes) {
      whole.lanes.set(
        relation,
        lanes.map((lane) => ({ left: lane.left + dx, right: lane.right + dx, y: lane.y + dy })),
      );
    }
  }
  return whole;
}

interface Part {
  title: string;
  boxes: Box[];
  lanes: Layout["lanes"];
  w: number;
  h: number;
}

function asGraph({ title, tables }: Group, detail: Detail): Part {
  const boxes = boxesOf(tables, detail);
  const relations = relationsAmong(tables).filter(({ child, parent }) => child !== parent);
  const graph = new Graph();
  graph.setGraph({
    rankdir: "LR",
    nodesep: title ? BOX_GAP : 1.6 * BOX_GAP,
    edgesep: 10,
    ranksep: RANK_GAP,
  });
  for (const { table, w, h } of boxes) graph.setNode(table.id, { width: w, height: h });
  for (const { child, parent } of relations) graph.setEdge(parent.id, child.id, {});
  arrange(graph);

  // The boxes of one rank share a centre.
  const rankWidths = new Map<number, number>();
  for (const box of boxes) {
    const { x, y }: Point = graph.node(box.table.id);
    Object.assign(box, { x: x - box.w / 2, y: y - box.h / 2 });
    rankWidths.set(Math.round(x), Math.max(box.w, rankWidths.get(Math.round(x)) ?? 0));
  }
  const lanesOf = ({ child, parent }: Relation): Lane[] => {
    const between: Point[] = graph.edge(parent.id, child.id).points.slice(1, -1);
    const points: Point[] = [graph.node(parent.id), ...between, graph.node(child.id)];
    const lanes = points.flatMap(({ x, y }) => {
      const width = rankWidths.get(Math.round(x));
      return width ? [{ left: x - width / 2, right: x + width / 2, y }] : [];
    });
    return lanes.sort((one, other) => one.left - other.left);
  };
  const lanes = new Map(relations.map((relation) => [relation, lanesOf(relation)]));
  tighten([...lanes.values()], boxes);

  const all = [...lanes.values()].flat();
  const levels = [...boxes.flatMap(({ y, h }) => [y, y + h]), ...all.map(({ y }) => y)];
  const top = Math.min(...levels);
  for (const thing of [...boxes, ...all]) thing.y -= top;
  const w = Math.max(...boxes.map((box) => box.x + box.w));
  return { title, boxes, lanes, w, h: Math.max(...levels) - top };
}

/** Arranges the tables in columns, to fill `width` if that is given. */
function asGrid({ title, tables }: Group, detail: Detail, shape: number, width: number): Part {
  const boxes = boxesOf(tables, detail);
  const w = Math.max(...boxes.map((box) => box.w));
  const step = w + 2 * BOX_GAP;
  const area = boxes.reduce((sum, { h }) => sum + step * (h + BOX_GAP), 0);
  const count = Math.floor(Math.max(width - FRAME_PADDING, Math.sqrt(area * shape)) / step);
  const heights: number[] = Array(Math.min(Math.max(count, 1), boxes.length)).fill(0);
  for (const box of boxes) {
    const y = Math.min(...heights);
    const column = heights.indexOf(y);
    Object.assign(box, { x: column * step, y, w });
    heights[column] = y + box.h + BOX_GAP;
  }
  const size = { w: heights.length * step - 2 * BOX_GAP, h: Math.max(...heights) - BOX_GAP };
  return { title, boxes, lanes: new Map(), ...size };
}
