// The viewer's keys, and its buttons for zooming.

import { byId, isTyping } from "../dom.js";
import { turnPage } from "./pages.js";
import { isZoomed, pan, showWhole, turn, zoom } from "./stage.js";

const ZOOM = 2;
const PAN = 0.15;

/** @param {string} selector */
const press = (selector) => () => {
  const found = byId("viewer").querySelector(selector);
  if (found instanceof HTMLElement && found.checkVisibility()) found.click();
};

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  "+": () => zoom(ZOOM),
  "=": () => zoom(ZOOM),
  "-": () => zoom(1 / ZOOM),
  0: showWhole,
  r: turn,
  ArrowLeft: () => (isZoomed() ? pan(-PAN, 0) : press("#previous")()),
  ArrowRight: () => (isZoomed() ? pan(PAN, 0) : press("#next")()),
  ArrowUp: () => pan(0, -PAN),
  ArrowDown: () => pan(0, PAN),
  p: press("#previous"),
  n: press("#next"),
  PageUp: () => turnPage(-1),
  PageDown: () => turnPage(1),
  m: press("#tool-move"),
  s: press("#tool-select"),
  b: press("#tool-box"),
  a: press("#verdict .accepted"),
  x: press("#verdict .rejected"),
};

// On the window, since a button that becomes disabled gives up the focus.
addEventListener("keydown", (event) => {
  const action = ACTIONS[event.key];
  const scrolls =
    event.key.length > 1 &&
    event.target instanceof Element &&
    event.target.closest("#side, [type=radio]");
  if (!action || scrolls || isTyping(event) || !byId("viewer").hasAttribute("open")) return;
  event.preventDefault();
  action();
});

for (const control of document.querySelectorAll("#zoom [data-key]")) {
  control.addEventListener("click", () => ACTIONS[control.getAttribute("data-key") ?? ""]?.());
}

// While a tool has the pointer, the picture beneath it gets no events.
byId("overlay").addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoom(1.4 ** -Math.max(-1, Math.min(1, event.deltaY / (event.deltaMode ? 3 : 100))), event);
  },
  { passive: false },
);
