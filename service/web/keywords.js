// Lists of keywords. A short one is in the URL; proxies refuse a long one, so the tab keeps it.

import { byId, say, typed } from "./dom.js";
import { address, filters, go } from "./view.js";

const LONGEST_IN_URL = 2000;
const field = typed("keywords", HTMLTextAreaElement);
const chooser = typed("keyword-file", HTMLInputElement);

/**
 * Returns a view's keywords, one to a line, if this tab has them.
 * @param {View} view
 */
export const keywordsOf = ({ keywords, list }) =>
  keywords ?? (list && sessionStorage.getItem(`keywords ${list}`));

/** @param {View} view */
export function showKeywords(view) {
  field.value = keywordsOf(view) ?? field.value;
}

byId("keyword-form").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("keyword-menu").hidePopover();
  const keywords = field.value.trim();
  if (encodeURIComponent(keywords).length <= LONGEST_IN_URL) {
    return go(address({ ...filters(), keywords }));
  }
  const list = Date.now();
  sessionStorage.setItem(`keywords ${list}`, keywords);
  go(address({ ...filters(), list }));
});

chooser.addEventListener("change", () => {
  // Unlike File.text, a FileReader heeds the mark that starts Notepad's UTF-16.
  const reader = new FileReader();
  reader.addEventListener("load", () => {
    const text = String(reader.result);
    const isText = !/[\0\ufffd]/.test(text);
    field.value = isText ? text : "";
    say(byId("keyword-problem"), isText ? "" : "That file is not UTF-8 text: save it as such.");
  });
  if (chooser.files?.[0]) reader.readAsText(chooser.files[0]);
});
