// The search box and the filters. Each only changes the URL, and shows what the URL says.

import { byId, element, isTyping, say, typed } from "./dom.js";
import { showKeywords } from "./keywords.js";
import { isRanking, isSpotting } from "./sources.js";
import { firstStatus, hasStage, watchStatus } from "./status.js";
import { address, FILTERS, filters, go, listView, view } from "./view.js";

const query = typed("query", HTMLInputElement);
const mode = typed("mode", HTMLSelectElement);
const slider = typed("slider", HTMLInputElement);
const fields = /** @type {NodeListOf<HTMLInputElement>} */ (
  document.querySelectorAll("[data-for] [name]")
);
/** @type {number[]} */
let histogram = [];
let modeChosen = false;
let shownList = "";

function showMinimum() {
  const minimum = Number(slider.value);
  say(byId("slider-value"), minimum.toFixed(2));
  const most = Math.max(1, ...histogram);
  const bars = histogram.map((count, place) => {
    const bar = element("div", place / histogram.length < minimum - 1e-9 ? { class: "below" } : {});
    bar.style.height = `${100 * Math.sqrt(count / most)}%`;
    return bar;
  });
  byId("histogram").replaceChildren(...bars);
}

/** Takes the way to search from the URL, or else the fullest that the index is ready for. */
function showMode() {
  const { q, spot, regex, printed } = view();
  const [reads, spots] = [hasStage("read"), hasStage("spot")];
  const asked = (q && "q") || (regex && "regex") || (spot && (printed ? "both" : "spot"));
  if (!modeChosen) mode.value = asked || (spots ? (reads ? "both" : "spot") : "q");
}

export function showControls() {
  const now = listView();
  // Opening a hit must not undo what is being typed.
  if (shownList === address(now)) return;
  shownList = address(now);
  query.value = now.q ?? now.spot ?? now.regex ?? "";
  showKeywords(now);
  modeChosen = false;
  showMode();
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = Boolean(now[field.name]);
    else field.value = now[field.name] ?? field.getAttribute("value") ?? "";
  }
  const spots = isSpotting(now);
  /** @type {Record<string, boolean>} */
  const applies = { all: !now.files, images: !spots && !now.files, ranking: isRanking(now), spots };
  for (const group of document.querySelectorAll("[data-for]")) {
    group.toggleAttribute("hidden", !applies[group.getAttribute("data-for") ?? ""]);
  }
  const count = [...fields].filter(
    (field) => now[field.name] && field.matches("#filters [data-for]:not([hidden]) *"),
  ).length;
  say(byId("filter-count"), count ? ` (${count})` : "");
  typed("everything", HTMLAnchorElement).href = address(filters());
  byId("everything").hidden = isRanking(now);
  showMinimum();
}

watchStatus((now) => {
  showMode();
  if (String(now.histogram) === String(histogram)) return;
  histogram = now.histogram;
  showMinimum();
  byId("sources").replaceChildren(...now.sources.map((value) => element("option", { value })));
});

mode.addEventListener("change", () => (modeChosen = true));
byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = query.value.trim();
  await firstStatus;
  const asked =
    mode.value === "both" ? { spot: text, printed: text && true } : { [mode.value]: text };
  go(address({ ...filters(), ...asked }));
});

for (const field of fields) {
  field.addEventListener("change", () => {
    if (!field.reportValidity()) return;
    const changed = field.value !== field.getAttribute("value") && field.value;
    const value = field.type === "checkbox" ? field.checked : changed;
    go(address({ ...listView(), [field.name]: value || null }));
  });
}
slider.addEventListener("input", showMinimum);
byId("clear").addEventListener("click", () => {
  const cleared = Object.fromEntries([...FILTERS, "words"].map((name) => [name, null]));
  go(address({ ...listView(), ...cleared }));
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  query.select();
  query.focus();
});
