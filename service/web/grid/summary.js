// What is said of a list as a whole: its description, what it could not search, and its downloads.

import { byId, element, say } from "../dom.js";
import { downloadButtons } from "../downloads.js";
import { counted } from "../hits.js";
import { address, filters, listView } from "../view.js";

/** @param {Record<string, number>} terms */
function termItems(terms) {
  return Object.entries(terms).map(([term, count]) => {
    const link = element("a", { href: address({ ...filters(), q: term }), "data-view": "" }, term);
    return element(
      "li",
      { class: count ? undefined : "absent" },
      count ? link : term,
      ` ${count ? count.toLocaleString() : "not found"}`,
    );
  });
}

/**
 * @param {Source} source
 * @param {Answer | undefined} answer Undefined while it is awaited, or if it failed.
 * @param {string} otherwise What to say then.
 */
export function showSummary(source, answer, otherwise = "") {
  const description = answer ? source.describe(answer) : otherwise;
  say(byId("summary"), description);
  document.title =
    answer && Object.keys(listView()).length ? `${description} · Textuality` : "Textuality";
  const href = address({ ...listView(), account: "pending" });
  const pending = answer?.pending
    ? element("a", { href, "data-view": "" }, counted(answer.pending, "image"))
    : null;
  byId("incomplete").replaceChildren(
    ...(pending ? ["Incomplete: ", pending, " could not be searched yet."] : []),
  );
  byId("terms").replaceChildren(...termItems(answer?.terms ?? {}));
  const buttons = downloadButtons(source.downloads, byId("saving"));
  byId("downloads").replaceChildren(...buttons);
  byId("download").hidden = !answer || !buttons.length;
}

byId("downloads").addEventListener("click", () => byId("downloads").hidePopover());
