// The viewer: one hit, close up, with its neighbours fetched ahead.

import { complain, request, respond, url } from "../api.js";
import { byId, say, typed } from "../dom.js";
import { downloadButtons } from "../downloads.js";
import { send } from "../files.js";
import { focusCard, listing } from "../grid/grid.js";
import { boundsOf, counted, markShapes, marksOf, nameOf, pathOf } from "../hits.js";
import { offered } from "../sources.js";
import { firstStatus, hasStage } from "../status.js";
import { judge, verdictButtons } from "../verdicts.js";
import { address, backToList, filters, go, view } from "../view.js";
import { offerBoxes } from "./box.js";
import "./keys.js";
import { showLines, showWords } from "./lines.js";
import { showPages } from "./pages.js";
import { clearStage, fetchAhead, prepareDetail, showPage, wholeScale } from "./stage.js";

export { startStage } from "./stage.js";

/** A match whose shorter side would have fewer pixels on the screen is zoomed to. */
const LEGIBLE = 12;
const LINGER_MS = 300;
const MOST_PIXELS_UNASKED = 60e6;
const FORMATS = { Text: "text", "PAGE XML": "page", ALTO: "alto" };
const dialog = typed("viewer", HTMLDialogElement);
const wordsBox = typed("show-words", HTMLInputElement);
let showing = new AbortController();
/** @type {Sized | undefined} */
let current;
let lastIndex = Number.NaN;
/** @type {Map<string, Promise<any>>} Answers about the neighbours, by address. */
let ahead = new Map();

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
function answerTo(path, signal) {
  const ask = () => request(path, {}, { signal });
  return ahead.get(path)?.catch(ask) ?? ask();
}

/** @param {Hit} hit */
const hasStoredLines = (hit) => !hit.upload && (hasStage("read") || hasStage("lines"));

/**
 * Returns the address of a page's lines: with their text, unless other lines are there sooner.
 * @param {Hit} hit
 */
const linesOf = (
  hit,
  read = Boolean(hit.upload) || hasStage("read") || !(hasStage("lines") || hasStage("spot")),
) => url(`${pathOf(hit)}/lines`, { read: read || null });

/**
 * @param {Hit} hit
 * @returns {hit is Sized}
 */
const isSized = (hit) => Boolean(hit.width && hit.height);

/**
 * Returns the hit that the URL names, with the matches that the list has for it.
 * @param {AbortSignal} signal
 * @returns {Promise<Sized>}
 */
async function hitInView(signal) {
  const { image, at, mark } = view();
  const listed = await listing()
    .get(Number(at))
    .catch(() => undefined);
  const id = Number(image);
  const hit = listed?.id === id ? listed : listing().find(id);
  if (hit && isSized(hit) && !hit.box) return hit;
  if (id < 0) throw new Error(hit?.note ?? "This page no longer has the file: choose it again.");
  const box = mark?.match(/^\d+(,\d+){3}$/) ? mark.split(",").map(Number) : undefined;
  const spotted = String(hit?.box) === mark ? hit : { box };
  return { ...(await answerTo(`images/${id}`, signal)), ...spotted };
}

/**
 * Returns what to zoom to, if the first match would be too small to read.
 * @param {Sized} hit
 */
function focusOf(hit) {
  const [first] = marksOf(hit);
  const box = first && boundsOf(first.polygon);
  if (!box || hit.box) return box;
  return Math.min(box[2] - box[0], box[3] - box[1]) * wholeScale(hit) < LEGIBLE ? box : undefined;
}

/** @param {number} step */
async function move(step) {
  const index = Number(view().at) + step;
  const hit = await listing().get(index).catch(report);
  if (hit)
    go(address({ ...view(), image: hit.id, at: index, mark: hit.box && String(hit.box) }), {
      replace: true,
    });
}

/** @param {unknown} error */
function report(error) {
  if (error instanceof DOMException && error.name === "AbortError") return undefined;
  say(byId("activity"), "");
  const { dataset } = byId("stage");
  if (dataset.state !== "drawn") dataset.state = "failed";
  complain(byId("viewer-problem"), error, async () => {
    if (current?.upload) await send(current.upload);
    showViewer();
  });
  return undefined;
}

function showPosition() {
  const [{ size, isCounted }, index] = [listing(), Number(view().at)];
  byId("steps").hidden = !(index >= 0);
  say(
    byId("position"),
    `${(index + 1).toLocaleString()}${isCounted ? ` of ${size.toLocaleString()}` : ""}`,
  );
  typed("previous", HTMLButtonElement).disabled = !(index > 0);
  typed("next", HTMLButtonElement).disabled = !(index + 1 < size);
}

/** @param {Sized} hit */
function showVerdict(hit) {
  const listed = listing().peek(Number(view().at));
  if (!listed?.box || listed.id !== hit.id || String(listed.box) !== String(hit.box)) return;
  /** @param {Verdict | null} verdict */
  const decide = async (verdict) => {
    await judge(listed, verdict);
    showVerdict(hit);
    if (verdict && current === hit) await move(1);
  };
  byId("verdict").replaceChildren(
    ...verdictButtons(listed, (verdict) => decide(verdict).catch(report)),
  );
}

/** @param {Sized} hit */
function showFacts(hit) {
  const facts = [`${hit.width.toLocaleString()} × ${hit.height.toLocaleString()}`];
  if (hit.textuality !== undefined) facts.push(`textuality ${hit.textuality.toFixed(2)}`);
  if (hit.taken) facts.push(`taken ${hit.taken.replace("T", " ")}`);
  say(byId("name"), nameOf(hit));
  say(byId("uri"), hit.uri);
  say(byId("about"), facts.join(" · "));
  byId("like").hidden = byId("original").hidden = Boolean(hit.upload);
  typed("like", HTMLAnchorElement).href = address({ ...filters(), like: hit.id });
  const place =
    hit.time === undefined ? (hit.page > 1 ? `#page=${hit.page}` : "") : `#t=${hit.time}`;
  typed("original", HTMLAnchorElement).href = `images/${hit.id}/file${place}`;
}

/**
 * @param {Sized} hit
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function loadLines(hit, path, signal) {
  say(byId("activity"), "Looking for text…");
  byId("read").hidden = true;
  /** @type {Detection} */
  const { lines, textuality } = await answerTo(path, signal);
  signal.throwIfAborted();
  showLines(lines, hit.lines);
  showFacts({ ...hit, textuality });
  say(byId("activity"), lines.length ? counted(lines.length, "line") : "No text lines were found.");
  byId("read").hidden = !lines.some(({ unread }) => typeof unread !== "boolean");
  byId("saves").hidden = !lines.length;
  const saves = offered(FORMATS, (format) =>
    respond(url(`${pathOf(hit)}/lines`, { read: true, format })),
  );
  byId("saves").replaceChildren("Save as ", ...downloadButtons(saves, byId("copied")));
}

async function loadWords() {
  const { signal } = showing;
  if (!current || !wordsBox.checked) return;
  const { words } = await request(
    `${pathOf(current)}/lines`,
    { explain: true, method: "words" },
    { signal },
  );
  showWords(words);
}

/** Fetches what the hits before and after need, if that takes no reading. */
async function lookAhead() {
  const [before, index] = [ahead, Number(view().at)];
  /** @param {string} path */
  const ask = (path) => {
    const answer = before.get(path) ?? request(path);
    ahead.set(path, answer);
    return answer;
  };
  ahead = new Map();
  for (const step of [1, -1]) {
    const hit = await listing().get(index + step);
    if (!hit || hit.note) continue;
    fetchAhead(isSized(hit) && !hit.box ? hit : await ask(`images/${hit.id}`));
    if (hasStoredLines(hit)) await ask(linesOf(hit));
  }
}

/**
 * Starts the work that would keep a worker from the next hit's picture, if the user stays.
 * @param {Sized} hit
 * @param {AbortSignal} signal
 */
async function linger(hit, signal) {
  await new Promise((resume) => setTimeout(resume, LINGER_MS));
  await prepareDetail(hit, signal);
  if (signal.aborted || hasStoredLines(hit)) return;
  if (hit.width * hit.height <= MOST_PIXELS_UNASKED) return loadLines(hit, linesOf(hit), signal);
  say(byId("activity"), "Reading an image this large takes a while.");
  byId("read").hidden = false;
}

function reset() {
  showing.abort();
  current = undefined;
  clearStage();
  showLines([]);
  showWords([]);
  for (const id of ["verdict", "viewer-problem", "copied", "about", "uri"])
    byId(id).replaceChildren();
  byId("saves").hidden = byId("read").hidden = true;
}

export async function showViewer() {
  if (dialog.open) reset();
  if (!/^-?\d+$/.test(view().image ?? "")) {
    if (!dialog.open) return;
    dialog.close();
    ahead.clear();
    return focusCard(lastIndex);
  }
  showing = new AbortController();
  const { signal } = showing;
  lastIndex = Number(view().at);
  if (!dialog.open) dialog.showModal();
  say(byId("activity"), "Opening…");
  try {
    const [hit] = await Promise.all([hitInView(signal), firstStatus]);
    signal.throwIfAborted();
    current = hit;
    dialog.classList.toggle("spots", hasStage("spot"));
    showFacts(hit);
    showPosition();
    showVerdict(hit);
    typed("marks", SVGGElement).replaceChildren(...markShapes(hit));
    const drawn = showPage(hit, focusOf(hit), signal, report);
    await Promise.all([
      // A neighbour's fault is reported when it is opened.
      drawn.then(() => (signal.aborted ? null : lookAhead().catch(() => null))),
      drawn.then(() => linger(hit, signal)),
      hasStoredLines(hit) && loadLines(hit, linesOf(hit), signal),
      showPages(hit, signal),
      loadWords(),
    ]);
  } catch (error) {
    if (signal.aborted) return;
    showPosition();
    report(error);
  }
}

offerBoxes(() => current);
wordsBox.addEventListener("change", () => loadWords().catch(report));
byId("read").addEventListener(
  "click",
  () => current && loadLines(current, linesOf(current, true), showing.signal).catch(report),
);
byId("previous").addEventListener("click", () => move(-1));
byId("next").addEventListener("click", () => move(1));
byId("close").addEventListener("click", backToList);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  backToList();
});
