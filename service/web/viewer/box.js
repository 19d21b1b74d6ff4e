// A box round a word, drawn at any zoom or typed, to find where else that word is written.

import { byId, typed } from "../dom.js";
import { boundsOf, cornersOf } from "../hits.js";
import { address, filters, go } from "../view.js";
import { imagePoint } from "./stage.js";

const LEAST_DRAG = 6;
const overlay = byId("overlay");
const drawn = typed("drawn", SVGPolygonElement);

/**
 * @param {Hit} page
 * @param {string} box
 */
function spot({ id, page, upload }, box) {
  go(
    address({
      ...filters(),
      ...(upload ? { sample: `${upload.id}/${page}` } : { example: id }),
      box,
    }),
  );
}

/**
 * @param {Sized} page
 * @param {PointerEvent} down
 */
function drag(page, down) {
  /** @type {(pointer: PointerEvent) => Point} */
  const pointOf = (pointer) => {
    const { x, y } = imagePoint(pointer);
    return [
      Math.round(Math.min(Math.max(x, 0), page.width)),
      Math.round(Math.min(Math.max(y, 0), page.height)),
    ];
  };
  const start = pointOf(down);
  overlay.setPointerCapture(down.pointerId);
  overlay.onpointermove = (move) =>
    drawn.setAttribute("points", cornersOf(boundsOf([start, pointOf(move)])).join(" "));
  overlay.onpointerup = (up) => {
    const box = boundsOf([start, pointOf(up)]);
    const dragged = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > LEAST_DRAG;
    if (dragged && box[0] < box[2] && box[1] < box[3]) spot(page, String(box));
  };
  overlay.onlostpointercapture = () => {
    overlay.onpointermove = overlay.onpointerup = null;
    drawn.removeAttribute("points");
  };
}

/** @param {() => Sized | undefined} current */
export function offerBoxes(current) {
  overlay.addEventListener("pointerdown", (down) => {
    const page = current();
    if (page && down.isPrimary && !down.button && typed("tool-box", HTMLInputElement).checked)
      drag(page, down);
  });
  byId("box").addEventListener("submit", (event) => {
    event.preventDefault();
    const page = current();
    if (page) spot(page, typed("typed-box", HTMLInputElement).value.replaceAll(" ", ""));
  });
}
