// One hit in the grid: its picture with the matches marked, its name, and a snippet or verdict.

import { complain, url } from "../api.js";
import { button, byId, element, shape } from "../dom.js";
import { send } from "../files.js";
import { fileOf, markedText, markShapes, pathOf, placeOf, thumbnailOf } from "../hits.js";
import { judge, verdictButtons } from "../verdicts.js";
import { view } from "../view.js";
import { showThumbnail } from "./thumbnail.js";

const CHARACTERS_BEFORE_MATCH = 10;

/**
 * @param {Hit} hit
 * @param {AbortSignal} gone
 */
function picture(hit, gone) {
  if (hit.note) return element("div", { class: "frame" }, element("p", {}, hit.note));
  const box = hit.line ?? hit.box;
  const src = box ? url(`${pathOf(hit)}/crop`, { box: String(box), size: 800 }) : thumbnailOf(hit);
  const [x1, y1, x2, y2] = box ?? [0, 0, hit.width ?? 0, hit.height ?? 0];
  const [frame, marks] = [element("div", { class: "frame" }), markShapes(hit)];
  const viewBox = `${x1} ${y1} ${x2 - x1} ${y2 - y1}`;
  if (marks.length) frame.append(shape("svg", { viewBox, "aria-hidden": "true" }, ...marks));
  showThumbnail(frame, src, gone);
  return frame;
}

/**
 * @param {Hit} hit
 * @param {Answer | undefined} answer
 */
function badges(hit, answer) {
  const unlikely = hit.box && !hit.verdict && (hit.score ?? 1) < (answer?.likely ?? 0);
  const words = [
    placeOf(hit),
    hit.term ?? (view().spot?.includes(",") && hit.text),
    hit.near && "near match",
    hit.source === "read" && "read",
    unlikely && "unlikely",
    hit.copies?.length && `${hit.copies.length + 1} copies`,
  ];
  return element(
    "p",
    { class: "badges" },
    ...words.flatMap((word) => (word ? [element("span", {}, word)] : [])),
  );
}

/**
 * @param {Hit} hit
 * @param {Answer | undefined} answer
 * @param {AbortSignal} gone Says when the card has left the grid.
 */
export function card(hit, answer, gone) {
  const { upload, lines = [] } = hit;
  const figure = hit.box || view().like ? hit.score : hit.textuality;
  const name = element("span", {}, fileOf(hit));
  const caption = element(
    "p",
    { class: "caption" },
    name,
    element("b", {}, figure?.toFixed(2) ?? ""),
  );
  const link = element(
    hit.note ? "div" : "a",
    { title: hit.uri, "data-view": "" },
    picture(hit, gone),
    caption,
    badges(hit, answer),
  );
  const snippets = lines.slice(0, 2).map((line) => markedText(line, CHARACTERS_BEFORE_MATCH));
  link.append(
    ...snippets.map((parts) => element("p", { class: "snippet", dir: "auto" }, ...parts)),
  );
  const item = element("li", { class: hit.verdict ?? undefined }, link);
  /** @type {(verdict: Verdict | null) => Promise<void>} */
  const decide = (verdict) =>
    judge(hit, verdict).catch((error) => complain(byId("problem"), error, () => decide(verdict)));
  const actions = hit.box
    ? verdictButtons(hit, decide)
    : upload?.failed
      ? [button("Try again", () => send(upload))]
      : [];
  if (actions.length) item.append(element("div", { class: "actions" }, ...actions));
  return item;
}
