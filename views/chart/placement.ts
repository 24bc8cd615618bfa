// Finds a place for the tooltip where all of it shows, and none of the marks that it describes is
// covered. It may leave the plot, and cover the legend.

const GAP = 8;
const MARGIN = 2;
const WIDEST = 380;

/** `fill` writes the tooltip's lines for a width in pixels. It is called for each shape tried. */
export function placeBeside(
  tip: HTMLElement,
  marks: Element[],
  fill: (width: number) => void,
): void {
  const boxes = marks.map((mark) => mark.getBoundingClientRect());
  const edge = (side: "left" | "top" | "right" | "bottom"): number[] =>
    boxes.map((box) => box[side]);
  const [left, top] = [Math.min(...edge("left")) - GAP, Math.min(...edge("top")) - GAP];
  const [right, bottom] = [Math.max(...edge("right")) + GAP, Math.max(...edge("bottom")) + GAP];
  const { clientWidth, clientHeight } = document.documentElement;
  const whole = clientWidth - 2 * MARGIN;
  const beside = Math.max(left, clientWidth - right) - MARGIN;

  const shapes = [
    [1, Math.min(whole, WIDEST)],
    [1, Math.min(beside, WIDEST)],
    [2, Math.min(whole / 2, WIDEST)],
  ] as const;
  for (const [columns, room] of shapes) {
    tip.style.cssText = `left: 0; top: 0; --columns: ${columns}`;
    fill(room);
    const { width, height } = tip.getBoundingClientRect();
    const within = (start: number, size: number, all: number): number =>
      Math.max(MARGIN, Math.min(start, all - size - MARGIN));
    const x = within((left + right - width) / 2, width, clientWidth);
    const y = within((top + bottom - height) / 2, height, clientHeight);
    const places = [
      [right, y],
      [left - width, y],
      [x, top - height],
      [x, bottom],
    ] as const;
    const fitting = places.find(
      ([x, y]) => x >= 0 && y >= 0 && x + width <= clientWidth && y + height <= clientHeight,
    );
    // If nothing fits, it is better to cover a mark than to lose a value.
    const [atX, atY] = fitting ?? [x, MARGIN];
    Object.assign(tip.style, { left: `${atX}px`, top: `${atY}px` });
    if (fitting) return;
  }
}
