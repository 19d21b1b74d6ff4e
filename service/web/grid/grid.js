// The grid of the view's hits. It follows the URL, the scroll bar and the index.

import { complain } from "../api.js";
import { byId, element, isTyping } from "../dom.js";
import { keyOf, pathOf } from "../hits.js";
import { Listing } from "../listing.js";
import { sourceOf } from "../sources.js";
import { watchStatus } from "../status.js";
import { address, listView, remember, view } from "../view.js";
import { card } from "./card.js";
import { Scroller } from "./scroller.js";
import { showSummary } from "./summary.js";

const grid = byId("grid");
const scroller = new Scroller(byId("results"), grid, { moved: fill, rested: keepPlace });
/** @typedef {{ item: HTMLElement, life: AbortController }} Card */
/** @type {Map<string, Card>} */
let cards = new Map();
/** The listing that is drawn, and the newest, which replaces it once its first hits are here. */
let shown = new Listing(sourceOf(listView()));
let newest = shown;
let shownView = "";
let isStale = false;
let hasFailed = false;

/** A file that was just sent is opened before its card is drawn. */
export const listing = () => (shown.answer && !view().files ? shown : newest);

function keepPlace() {
  if (!shown.answer || shownView !== address(listView())) return;
  remember({ place: scroller.place });
  fill();
}

/**
 * @param {number} index
 * @param {View} list
 * @returns {[string, Card]}
 */
function cardAt(index, list) {
  const hit = shown.peek(index);
  const key = hit
    ? [keyOf(hit), pathOf(hit), hit.score, hit.verdict, hit.note].join()
    : `waiting ${index}`;
  const known = cards.get(key);
  const life = known?.life ?? new AbortController();
  const item =
    known?.item ??
    (hit ? card(hit, shown.answer, life.signal) : element("li", { class: "waiting" }));
  item.ariaPosInSet = String(index + 1);
  item.ariaSetSize = String(shown.isCounted ? shown.size : -1);
  const target =
    hit && address({ ...list, image: hit.id, at: index, mark: hit.box && String(hit.box) });
  if (target) item.querySelector("a")?.setAttribute("href", target);
  return [key, { item, life }];
}

/** @param {Map<string, Card>} wanted */
function replaceCards(wanted) {
  for (const [key, { item, life }] of cards) {
    if (wanted.has(key)) continue;
    item.remove();
    life.abort();
  }
  cards = wanted;
  // Cards that stay are not moved, so that they keep the focus.
  let next = grid.firstElementChild;
  for (const { item } of cards.values()) {
    if (item === next) next = next.nextElementSibling;
    else grid.insertBefore(item, next);
  }
}

function draw() {
  scroller.resize(shown.size);
  const [{ first, end }, list] = [scroller.range(), listView()];
  replaceCards(
    new Map(
      Array.from({ length: Math.max(0, end - first) }, (_, step) => cardAt(first + step, list)),
    ),
  );
  return { first, end };
}

/** Draws what is in sight, and again once the hits that it lacks have come. */
async function fill() {
  if (!shown.answer || shownView !== address(listView())) return;
  const [own, { first, end }] = [shown, draw()];
  const lacks = grid.querySelector(".waiting");
  try {
    if (end > first && !hasFailed)
      await own.load(first, Math.min(end + 4 * scroller.columns, own.size));
    if (lacks && own === shown) draw();
  } catch (error) {
    if (own === shown) fail(error, fill);
  }
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
function fail(error, retry) {
  hasFailed = true;
  complain(byId("problem"), error, () => {
    hasFailed = false;
    retry();
  });
}

/**
 * Fetches the list anew. What is drawn stays until then.
 * @param {number | null} [place] Where to scroll to; by default, nowhere.
 */
async function reload(place) {
  if (newest !== shown) newest.close();
  const own = new Listing(sourceOf(listView()));
  newest = own;
  const first = Math.max(0, Math.floor((place === undefined ? scroller.place : place) ?? 0));
  byId("changed").hidden = true;
  isStale = hasFailed = false;
  grid.ariaBusy = "true";
  try {
    await Promise.all([
      own.get(0),
      own.load(Math.max(0, first - 20), first + Math.max(cards.size, 50)),
    ]);
    if (own !== newest) return;
    const focused = focusedCard();
    if (shown !== own) shown.close();
    shown = own;
    byId("problem").replaceChildren();
    // A picture that could not be had is asked for again.
    replaceCards(new Map([...cards].filter(([, { item }]) => !item.querySelector(".lost"))));
    showSummary(own.source, own.answer);
    scroller.resize(own.size);
    if (place !== undefined) scroller.place = place;
    fill();
    if (focused && !grid.contains(document.activeElement)) focusCard(focused.index, focused.part);
  } catch (error) {
    if (own !== newest) return;
    if (!shown.answer) showSummary(own.source, undefined);
    fail(error, () => reload(place));
  }
  grid.ariaBusy = "false";
}

/** @param {boolean} again Whether the view that is shown was asked for once more. */
export function showGrid(again) {
  if (shownView === address(listView())) {
    if (again || (isStale && !view().image && byId("undo").hasChildNodes())) reload();
    return;
  }
  shownView = address(listView());
  shown.close();
  shown = new Listing(sourceOf(listView()));
  replaceCards(new Map());
  grid.className = shown.source.kind;
  scroller.resize(0);
  for (const id of ["undo", "saving", "problem"]) byId(id).replaceChildren();
  showSummary(shown.source, undefined, "Searching…");
  reload(history.state?.place ?? null);
}

function focusedCard() {
  const { activeElement } = document;
  const item = activeElement?.closest("#grid li");
  const parts = [...(item?.querySelectorAll("a, button") ?? [])];
  const part = activeElement ? parts.indexOf(activeElement) : 0;
  return item && { index: Number(item.ariaPosInSet) - 1, part };
}

/**
 * Scrolls to a card, and gives the focus to its link or to one of its buttons.
 * @param {number} index
 */
export async function focusCard(index, part = 0) {
  if (!(index >= 0 && index < shown.size)) return;
  scroller.reveal(index);
  if (shown.peek(index)) fill();
  else await fill();
  const target = grid.querySelectorAll(`[aria-posinset="${index + 1}"] :is(a, button)`)[part];
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

grid.addEventListener("keydown", (event) => {
  const { columns } = scroller;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const focused = focusedCard();
  if (!step || !focused || isTyping(event)) return;
  event.preventDefault();
  focusCard(focused.index + step, focused.part);
});

// A browser would glide to the end, and a slow glide is stopped when the scroller takes it for rest.
addEventListener("keydown", (event) => {
  const y = { Home: 0, End: document.documentElement.scrollHeight }[event.key];
  if (y === undefined || view().image || !(event.target === document.body || focusedCard())) return;
  event.preventDefault();
  scrollTo(0, y);
});

/** The order must hold still while the viewer steps through it. */
function refresh() {
  if (view().image && !view().files) isStale = true;
  else reload();
}

let lastState = "";
watchStatus(({ generation, images, pending, stages, indexing }) => {
  const state = String([generation, images, pending, stages]);
  const changed = Boolean(lastState || indexing) && state !== lastState;
  lastState = state;
  if (view().files) return;
  isStale ||= changed;
  if (!isStale || view().image || grid.ariaBusy === "true") return;
  // While a job runs, cards would move under the hand of someone who is browsing.
  const browsing = (indexing || changed) && (scrollY > 0 || focusedCard());
  if (browsing) byId("changed").hidden = false;
  else reload();
});

history.scrollRestoration = "manual";
byId("refresh").addEventListener("click", () => reload());
addEventListener("viewleave", keepPlace);
addEventListener("verdict", refresh);
addEventListener("fileschange", () => view().files && refresh());
