// How a hit is named, reached and marked, wherever it is shown.

import { element, shape } from "./dom.js";

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const rest = (Math.floor(10 * (seconds % 60)) / 10).toFixed(1).padStart(4, "0");
  return `${hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes}:${rest}`;
}

/**
 * Returns where in its file a hit is, or "" for a file of one picture.
 * @param {{ page: number, pages?: number, time?: number }} hit
 */
export function placeOf({ page, pages = 1, time }) {
  if (time !== undefined) return `at ${clock(time)}`;
  return page > 1 || pages > 1 ? `page ${page}` : "";
}

/** @param {Hit} hit */
export const fileOf = ({ uri }) => uri.split("::")[0]?.split("/").pop() || uri;

/** @param {Hit} hit */
export const nameOf = (hit) => [fileOf(hit), placeOf(hit)].filter(Boolean).join(", ");

/** @param {Hit} hit */
export const pathOf = ({ id, page, upload }) =>
  upload ? `uploads/${upload.id}/${page}` : `images/${id}`;

/** @param {Hit} hit */
export const thumbnailOf = (hit) =>
  `${pathOf(hit)}/thumbnail${devicePixelRatio > 1.5 ? "?size=512" : ""}`;

/** @param {Hit} hit */
export const keyOf = ({ id, box, term, text }) => [id, box, term ?? text].join("|");

/**
 * @param {Box} box
 * @returns {Point[]}
 */
export const cornersOf = ([x1, y1, x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];

/**
 * @param {Point[]} points
 * @returns {Box}
 */
export function boundsOf(points) {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/**
 * Returns the places in the image that answer the query.
 * @param {Hit} hit
 * @returns {{ polygon: Point[], near?: boolean }[]}
 */
export const marksOf = ({ box, lines = [] }) =>
  box ? [{ polygon: cornersOf(box) }] : lines.flatMap((line) => line.matches ?? []);

/** @param {Hit} hit */
export const markShapes = (hit) =>
  marksOf(hit).map(({ polygon, near }) =>
    shape("polygon", { class: near ? "mark near" : "mark", points: polygon.join(" ") }),
  );

/**
 * Returns a line's text with its matches marked, from `before` characters ahead of the first.
 * @param {Line} line
 */
export function markedText({ text, matches = [] }, before = Infinity) {
  const characters = Array.from(text ?? "");
  const spans = matches.toSorted((a, b) => a.start - b.start);
  let done = Math.max(0, (spans[0]?.start ?? 0) - before);
  /** @type {(Node | string)[]} */
  const parts = done ? ["…"] : [];
  for (const { start, end, near } of spans) {
    if (end <= done) continue;
    const style = near ? { class: "near", title: "A near match" } : {};
    const matched = characters.slice(Math.max(start, done), end).join("");
    parts.push(characters.slice(done, start).join(""), element("mark", style, matched));
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}
