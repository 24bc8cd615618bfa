// Pan and zoom.
import { type Selection, select } from "d3-selection";
import { type D3ZoomEvent, type ZoomTransform, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { host } from "../shared/view.ts";
import type { Area } from "./layout.ts";

const MARGIN = 18;
/** Below this scale, text cannot be read. */
export const READABLE = 0.6;

export type Position = ZoomTransform;

export class Camera {
  /** Whether the camera has moved from its opening position. */
  hasMoved = false;
  #surface: Selection<SVGSVGElement, unknown, null, undefined>;
  #element: SVGSVGElement;
  #zoom = zoom<SVGSVGElement, unknown>().scaleExtent([0.02, 2.5]);

  constructor(element: SVGSVGElement, scene: SVGGElement) {
    this.#element = element;
    this.#surface = select(element);
    this.#zoom
      .extent(() => [
        [0, 0],
        [this.view.w, this.view.h],
      ])
      .clickDistance(4)
      .filter(isMeant)
      .wheelDelta(({ deltaY, deltaMode }) =>
        Math.max(-0.4, Math.min(0.4, -deltaY * (deltaMode ? 0.1 : 0.01))),
      )
      .on("zoom", ({ transform }: D3ZoomEvent<SVGSVGElement, unknown>) => {
        scene.setAttribute("transform", transform.toString());
        this.hasMoved = true;
      });
    // A double click is meant for a table, and must not zoom as well.
    this.#surface.call(this.#zoom).on("dblclick.zoom", null);
  }

  get position(): Position {
    return zoomTransform(this.#element);
  }

  set position(position: Position) {
    this.#zoom.transform(this.#surface, position);
  }

  shows(area: Area, view: Area): boolean {
    const { k, x, y } = this.position;
    const [left, top] = [area.x * k + x - view.x, area.y * k + y - view.y];
    return left >= 0 && top >= 0 && left + area.w * k <= view.w && top + area.h * k <= view.h;
  }

  get view(): Area {
    return {
      x: 0,
      y: 0,
      w: this.#element.clientWidth || 600,
      h: this.#element.clientHeight || 400,
    };
  }

  scaleToFit({ w, h }: { w: number; h: number }, view: Area = this.view): number {
    return Math.max(0.02, Math.min(1.1, (view.w - 2 * MARGIN) / w, (view.h - 2 * MARGIN) / h));
  }

  fit(area: Area, view: Area = this.view): void {
    this.#centre(area, this.scaleToFit(area, view), view);
    this.hasMoved = false;
  }

  /** Moves only if `area` is out of `view`, or too small to read. */
  reveal(area: Area, view: Area = this.view): void {
    const { k } = this.position;
    if (this.shows(area, view) && k >= READABLE) return;
    const scale = Math.max(READABLE, Math.min(Math.max(k, 0.85), this.scaleToFit(area, view)));
    // If a table is too tall to fit, its top is shown.
    this.#centre({ ...area, h: Math.min(area.h, (view.h - 2 * MARGIN) / scale) }, scale, view);
  }

  zoomBy(factor: number): void {
    this.#zoom.scaleBy(this.#surface, factor);
  }

  /** The distances are in pixels on the screen. */
  panBy(x: number, y: number): void {
    const { k } = this.position;
    this.#zoom.translateBy(this.#surface, x / k, y / k);
  }

  #centre({ x, y, w, h }: Area, scale: number, view: Area): void {
    const moved = zoomIdentity.translate(view.x + view.w / 2, view.y + view.h / 2).scale(scale);
    this.position = moved.translate(-x - w / 2, -y - h / 2);
  }
}

/**
 * Whether an event is meant for the diagram. Within the chat, the wheel and one finger go on
 * scrolling the chat.
 */
function isMeant(event: Partial<WheelEvent & TouchEvent>): boolean {
  if (event.type === "wheel") return Boolean(host.isFullscreen || event.ctrlKey || event.metaKey);
  if (event.touches) return host.isFullscreen || event.touches.length > 1;
  return !event.button;
}
