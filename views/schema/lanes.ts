// Routes a line past the columns of boxes between its ends.
import type { Box } from "./box.ts";

/** A level stretch of a line, across one column of boxes. */
export interface Lane {
  left: number;
  right: number;
  y: number;
}

const CLEARANCE = 9;
const PASSES = 4;

/**
 * dagre may send a long line far out of its way. This draws each lane towards its neighbours in the
 * line, as far as it can go without passing a box or another lane.
 */
export function tighten(lines: Lane[][], boxes: Box[]): void {
  const inner = lines.flatMap((lanes) => lanes.slice(1, -1));
  const columns = Map.groupBy(inner, ({ left }) => left);
  const boxesAt = ({ left, right }: Lane): Box[] =>
    boxes.filter(({ x, w }) => x + w / 2 > left && x + w / 2 < right);
  const obstacles = new Map(inner.map((lane) => [lane, boxesAt(lane)]));

  function move(lane: Lane, wanted: number): void {
    const others = (columns.get(lane.left) ?? []).filter((other) => other !== lane);
    const edges = [
      ...others.map(({ y }) => y),
      ...(obstacles.get(lane) ?? []).flatMap(({ y, h }) => [y, y + h]),
    ];
    const top = Math.max(...edges.filter((y) => y < lane.y)) + CLEARANCE;
    const bottom = Math.min(...edges.filter((y) => y >= lane.y)) - CLEARANCE;
    if (top <= bottom) lane.y = Math.max(top, Math.min(bottom, wanted));
  }

  for (let pass = 0; pass < PASSES; pass++) {
    for (const lanes of lines) {
      const between = lanes.slice(1, -1);
      const ends = [lanes[0]?.y ?? 0, lanes.at(-1)?.y ?? 0];
      const level = between[0]?.y ?? 0;
      // One level for all of them, at the nearer end's height, makes the fewest bends.
      const wanted = ends.reduce((a, b) => (Math.abs(b - level) < Math.abs(a - level) ? b : a));
      for (const lane of between) move(lane, wanted);
      const furthest = between.reduce(
        (y, lane) => (Math.abs(lane.y - wanted) > Math.abs(y - wanted) ? lane.y : y),
        wanted,
      );
      for (const lane of between) move(lane, furthest);
    }
  }
}
