// The view, which lives in the URL. Controls change the URL, and the page follows it.

import { url } from "./api.js";

/** These narrow any list, and stay when the query changes. */
export const FILTERS = [
  ...["textuality", "max_textuality", "max_text_area", "folder", "after", "before", "script"],
  ...["exact", "fold_copies", "together"],
];
/** These open something above the list. */
const OVERLAYS = ["image", "at", "mark", "account", "from"];

/** @returns {View} */
export const view = () => Object.fromEntries(new URLSearchParams(location.search));

/** @param {(name: string) => boolean} wanted */
const part = (wanted) => Object.fromEntries(Object.entries(view()).filter(([n]) => wanted(n)));

export const filters = () => part((name) => FILTERS.includes(name));

export const listView = () => part((name) => !OVERLAYS.includes(name));

/** @param {Values} values */
export const address = (values) => url("./", values);

/**
 * Keeps values with this entry of the history, for when Back returns to it.
 * @param {object} values
 */
export const remember = (values) => history.replaceState({ ...history.state, ...values }, "");

/**
 * Goes to a view. The view that is shown already is asked for anew.
 * @param {string} target
 * @param {{ replace?: boolean }} how
 */
export function go(target, { replace = false } = {}) {
  const { search, searchParams } = new URL(target, location.href);
  const again = search === location.search;
  dispatchEvent(new Event("viewleave"));
  if (replace || again) {
    history.replaceState(history.state, "", target);
  } else {
    const above = OVERLAYS.some((name) => searchParams.has(name));
    const overList = above && address(view()) === address(listView());
    history.pushState({ overList }, "", target);
  }
  dispatchEvent(new CustomEvent("viewchange", { detail: { again } }));
}

/** Closes what is open above the list, and leaves no entry for Back to open it again by. */
export function backToList() {
  if (history.state?.overList) history.back();
  else go(address(listView()), { replace: true });
}

/** Loads the page anew, without the parts of its view that name an image by its id. */
export function startAfresh() {
  location.replace(address({ ...listView(), like: null, example: null }));
}

/** @param {(again: boolean) => void} show */
export function follow(show) {
  addEventListener("popstate", () => show(false));
  addEventListener("viewchange", (event) =>
    show(event instanceof CustomEvent && event.detail.again),
  );
  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[data-view]");
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey)
      return;
    event.preventDefault();
    go(link.href, { replace: link.dataset.view === "replace" });
  });
  show(false);
}
