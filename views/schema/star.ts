// A table in the middle and its neighbours on both sides, for more of them than one column holds.
import { type Box, boxesOf } from "./box.ts";
import type { Layout } from "./layout.ts";
import { type Detail, type Table, withNeighbours } from "./model.ts";

const BOX_GAP = 10;
const RANK_GAP = 64;
const MOST_COLUMNS_A_SIDE = 8;

/** `shape` is the width over the height of the space to fill. */
export function starOf(table: Table, detail: Detail, shape: number): Layout {
  const isParent = (one: Table): boolean => table.relations.some(({ parent }) => parent === one);
  const others = [...withNeighbours(table)].slice(1);
  others.sort(
    (a, b) => Number(isParent(b)) - Number(isParent(a)) || a.label.localeCompare(b.label),
  );
  const boxes = boxesOf([table, ...others], detail);
  const tries = Array.from({ length: MOST_COLUMNS_A_SIDE }, (_, n) => inColumns(boxes, n + 1));
  const extent = ({ w, h }: Layout): number => Math.max(w / shape, h);
  const best = tries.reduce((a, b) => (extent(b) < extent(a) ? b : a));
  return { ...best, lanes: new Map(table.relations.map((relation) => [relation, []])) };
}

function inColumns([centre, ...others]: Box[], eachSide: number): Layout {
  const length = Math.ceil(others.length / (2 * eachSide));
  const columns = [...Map.groupBy(others, (_, place) => Math.floor(place / length)).values()];
  columns.splice(Math.ceil(columns.length / 2), 0, centre ? [centre] : []);
  const heightOf = (column: Box[]): number =>
    column.reduce((y, { h }) => y + h + BOX_GAP, -BOX_GAP);
  const h = Math.max(...columns.map(heightOf));
  const boxes = new Map<Table, Box>();
  let x = 0;
  for (const column of columns) {
    const w = Math.max(...column.map((box) => box.w));
    let y = (h - heightOf(column)) / 2;
    for (const box of column) {
      boxes.set(box.table, { ...box, x, y, w });
      y += box.h + BOX_GAP;
    }
    x += w + RANK_GAP;
  }
  return { boxes, frames: [], lanes: new Map(), w: x - RANK_GAP, h };
}
