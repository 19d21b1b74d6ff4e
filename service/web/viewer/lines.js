// A page's lines: outlined on the picture, laid over it as text to select, and listed beside it.

import { button, byId, element, shape, typed } from "../dom.js";
import { boundsOf, markedText } from "../hits.js";
import { zoomTo } from "./stage.js";

const FONT = "20px sans-serif";
const LINE_HEIGHT = 24;
const ruler = element("canvas").getContext("2d");
/** @type {Line[]} */
let shown = [];

const allText = () => shown.flatMap(({ text }) => text ?? []).join("\n");

/**
 * Returns a line's text, stretched over its outline.
 * @param {Line} line
 */
function overlaid({ polygon: [corner, right, , below], text }) {
  if (!text || !ruler || !corner || !right || !below) return [];
  ruler.font = FONT;
  const [x, y] = corner;
  const [across, down] = [right, below].map(([u, v]) => new DOMPoint(u - x, v - y));
  if (!across || !down) return [];
  const vertical =
    text.length > 1 && Math.hypot(down.x, down.y) > 1.5 * Math.hypot(across.x, across.y);
  const length = ruler.measureText(text).width || 1;
  const [width, height] = vertical ? [LINE_HEIGHT, length] : [length, LINE_HEIGHT];
  const made = element("div", { dir: "auto", class: vertical ? "vertical" : undefined }, text);
  made.style.font = FONT;
  made.style.lineHeight = `${LINE_HEIGHT}px`;
  made.style.transform = `matrix(${[across.x / width, across.y / width, down.x / height, down.y / height, x, y]})`;
  return [made];
}

/**
 * @param {Line} line
 * @param {number} index
 * @param {SVGElement} outline
 */
function listed(line, index, outline) {
  const label = `Zoom to line ${index + 1}`;
  const text = line.text
    ? element("span", { dir: "auto" }, ...markedText(line))
    : element("span", { class: "quiet" }, line.unread ? "could not be read" : "not read");
  const go = button(String(index + 1), () => zoomTo(boundsOf(line.polygon)), {
    "aria-label": label,
    title: label,
  });
  const item = element("li", {}, go, text);
  item.addEventListener("pointerenter", () => outline.classList.add("pointed"));
  item.addEventListener("pointerleave", () => outline.classList.remove("pointed"));
  return item;
}

/**
 * @param {Line[]} lines
 * @param {Line[]} matched Those of the lines that the query matched, with their matches.
 */
export function showLines(lines, matched = []) {
  const matches = new Map(matched.map((line) => [`${line.polygon} ${line.text}`, line]));
  shown = lines.map((line) => matches.get(`${line.polygon} ${line.text}`) ?? line);
  const outlines = typed("outlines", SVGGElement);
  outlines.replaceChildren();
  const items = shown.map((line, index) => {
    const outline = shape("polygon", { points: (line.outline ?? line.polygon).join(" ") });
    return listed(line, index, outlines.appendChild(outline));
  });
  byId("lines").replaceChildren(...items);
  byId("text-layer").replaceChildren(...shown.flatMap(overlaid));
  byId("copy").hidden = !allText();
  byId("lines").querySelector("mark")?.scrollIntoView({ block: "nearest" });
}

/** @param {NonNullable<Detection["words"]>} words */
export function showWords(words) {
  typed("words", SVGPathElement).setAttribute(
    "d",
    words.map(({ top, bottom }) => `M${top}L${bottom}`).join(""),
  );
}

byId("copy").addEventListener("click", async () => {
  const area = byId("lines");
  try {
    await navigator.clipboard.writeText(allText());
    byId("copied").textContent = "Copied.";
  } catch {
    // Browsers keep the clipboard from a page that came without TLS from another machine.
    getSelection()?.selectAllChildren(area);
    byId("copied").textContent = "Selected: copy it with the keyboard or the menu.";
  }
});
