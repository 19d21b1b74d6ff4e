// Turning the pages, or frames, of the document that the viewer shows.

import { request } from "../api.js";
import { byId, element, typed } from "../dom.js";
import { placeOf } from "../hits.js";
import { address, go, view } from "../view.js";

const choice = typed("page", HTMLSelectElement);

/**
 * @param {Hit} hit
 * @param {AbortSignal} signal
 */
export async function showPages(hit, signal) {
  byId("pages").hidden = (hit.pages ?? 1) < 2;
  if (byId("pages").hidden) return;
  if (![...choice.options].some(({ value }) => value === String(hit.id))) {
    choice.replaceChildren();
    /** @type {(PageOutline & { note?: string })[]} */
    const pages = hit.upload?.hits ?? (await request(`images/${hit.id}/pages`, {}, { signal }));
    for (const { id, page, time, error, note = error } of pages) {
      const label = placeOf({ page, time, pages: 2 }) + (note ? " (failed)" : "");
      choice.append(
        element("option", { value: id, title: note, disabled: note ? "" : undefined }, label),
      );
    }
  }
  choice.value = String(hit.id);
  typed("earlier-page", HTMLButtonElement).disabled = !neighbour(-1);
  typed("later-page", HTMLButtonElement).disabled = !neighbour(1);
}

/** @param {number} step */
function neighbour(step) {
  const usable = [...choice.options].filter(({ disabled }) => !disabled);
  return usable[usable.findIndex(({ selected }) => selected) + step]?.value;
}

/** @param {string | undefined} image */
function open(image) {
  if (image) go(address({ ...view(), image, mark: null }), { replace: true });
}

/** @param {number} step */
export const turnPage = (step) => byId("pages").hidden || open(neighbour(step));

choice.addEventListener("change", () => open(choice.value));
byId("earlier-page").addEventListener("click", () => turnPage(-1));
byId("later-page").addEventListener("click", () => turnPage(1));
