// Saving an answer as a file. Unlike a link, this can say that it is busy, or why it failed.

import { complain } from "./api.js";
import { button, element, say } from "./dom.js";
import { counted } from "./hits.js";

const KEPT_MS = 60_000;

/**
 * @param {Download} ask
 * @param {Element} place Where to say how it goes.
 */
async function save(ask, place) {
  say(place, "Preparing the download…");
  try {
    const response = await ask();
    const [, name = ""] = response.headers.get("Content-Disposition")?.split("UTF-8''") ?? [];
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: decodeURIComponent(name) }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    const pending = Number(response.headers.get("Textuality-Pending"));
    const lacks = pending ? `, without ${counted(pending, "image")} not searched yet` : "";
    say(place, `Downloaded ${decodeURIComponent(name)}${lacks}.`);
  } catch (error) {
    complain(place, error, () => save(ask, place));
  }
}

/**
 * @param {Record<string, Download>} downloads By label.
 * @param {Element} place
 */
export const downloadButtons = (downloads, place) =>
  Object.entries(downloads).map(([label, ask]) => button(label, () => save(ask, place)));
