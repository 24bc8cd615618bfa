// A phone shows no scroll bar, so a box that has more below must say so.
import { html } from "./dom.ts";

/** Gives a sign to put last in `scroller`. It shows until the end has been reached. */
export function moreSign(scroller: HTMLElement): HTMLElement {
  const sign = html("div", { class: "more", "aria-hidden": "true" });
  const update = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = scroller;
    sign.toggleAttribute("data-shown", scrollHeight - scrollTop - clientHeight > 12);
  };
  scroller.addEventListener("scroll", update);
  new ResizeObserver(update).observe(scroller);
  new MutationObserver(update).observe(scroller, {
    childList: true,
    subtree: true,
    attributeFilter: ["class", "hidden"],
  });
  return sign;
}
