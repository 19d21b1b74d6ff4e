// The whole account of the collection: every file that failed, was skipped or is pending.

import { complain, request, url } from "./api.js";
import { byId, element, say, typed } from "./dom.js";
import { counted, placeOf } from "./hits.js";
import { firstStatus, watchStatus } from "./status.js";
import { address, backToList, go, listView, view } from "./view.js";

const ROWS = 100;
const ROUTES = { failed: "failures", skipped: "skipped", pending: "pending" };
const NONE = {
  failed: "Nothing failed.",
  skipped: "Nothing was skipped.",
  pending: "Nothing is pending.",
};
const KINDS = /** @type {(keyof typeof ROUTES)[]} */ (Object.keys(ROUTES));
const dialog = typed("account", HTMLDialogElement);
let showing = new AbortController();
/** @type {Status | undefined} */
let status;

/** @param {{ uri: string, page?: number, error?: string, reason?: string }} row */
function tableRow({ uri, page = 1, error, reason }) {
  const name = [uri, placeOf({ page })].filter(Boolean).join(", ");
  return element("tr", {}, element("td", {}, name), element("td", {}, error ?? reason ?? ""));
}

/**
 * @param {string} id
 * @param {Values | false} target
 */
function pointTo(id, target) {
  const link = typed(id, HTMLAnchorElement);
  link.hidden = !target;
  link.href = address({ ...listView(), ...target });
}

export async function showAccount() {
  showing.abort();
  const kind = KINDS.find((name) => name === view().account);
  if (!kind) return dialog.close();
  showing = new AbortController();
  const { signal } = showing;
  const offset = Math.max(0, Math.trunc(Number(view().from)) || 0);
  if (!dialog.open) dialog.showModal();
  for (const name of KINDS) {
    pointTo(`tab-${name}`, { account: name });
    byId(`tab-${name}`).ariaCurrent = String(name === kind);
  }
  typed("account-download", HTMLAnchorElement).href = url(ROUTES[kind], { format: "csv" });
  say(byId("account-range"), "Loading…");
  try {
    // One more than is shown tells whether there are more.
    const [rows] = await Promise.all([
      request(ROUTES[kind], { offset, limit: ROWS + 1 }, { signal }),
      firstStatus,
    ]);
    const [first, last] = [offset + 1, offset + Math.min(rows.length, ROWS)].map((n) =>
      n.toLocaleString(),
    );
    byId("account-rows").replaceChildren(...rows.slice(0, ROWS).map(tableRow));
    byId("account-table").hidden = !rows.length;
    say(byId("account-range"), rows.length ? `Rows ${first} to ${last}` : NONE[kind]);
    pointTo("account-earlier", offset > 0 && { account: kind, from: Math.max(0, offset - ROWS) });
    pointTo("account-later", rows.length > ROWS && { account: kind, from: offset + ROWS });
    byId("account-list").scrollTop = 0;
  } catch (error) {
    if (!signal.aborted) complain(byId("account-range"), error, showAccount);
  }
}

watchStatus((now) => {
  status = now;
  const warnings = now.job?.warnings ?? [];
  const others = KINDS.filter((name) => now[name]).map(
    (name) => `${now[name].toLocaleString()} ${name}`,
  );
  if (warnings.length) others.push(counted(warnings.length, "warning"));
  say(byId("tally"), [`${now.images.toLocaleString()} indexed`, ...others].join(" · "));
  for (const name of KINDS) say(byId(`${name}-count`), now[name].toLocaleString());
  say(
    byId("account-sources"),
    `${counted(now.images, "image")} from ${now.sources.join(", ") || "no source yet"}`,
  );
  const notes = [
    now.outdated && `${counted(now.outdated, "image")} still have the results of an older model.`,
    now.newer_models.length &&
      "Newer models are shipped: `textuality index --rebuild` upgrades the index.",
  ];
  say(byId("warnings"), [...warnings, ...notes].filter(Boolean).join("\n"));
});

byId("tally").addEventListener("click", () => {
  go(address({ ...listView(), account: KINDS.find((name) => status?.[name]) ?? "failed" }));
});
byId("account-close").addEventListener("click", backToList);
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  backToList();
});
