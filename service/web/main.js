// The controls. Each only changes the URL, and the page follows the URL.

import { address, byId, go, view } from "./common.js";
import { showGrid } from "./grid.js";
import { showMinimum, watchStatus } from "./status.js";
import { showFile, showViewer } from "./viewer.js";

function show() {
  byId("query").value = view().q ?? view().spot ?? "";
  showMinimum();
  showGrid();
  showViewer();
}
addEventListener("popstate", show);

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-view]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const { textuality, folder } = view();
  go(address({ textuality, folder, [event.submitter?.name ?? "q"]: byId("query").value.trim() }));
});

byId("slider").addEventListener("input", ({ target }) => showMinimum(target.value));
byId("slider").addEventListener("change", ({ target }) => go(address({ ...view(), textuality: +target.value || null })));

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input:not([type=range])") || byId("viewer").open) return;
  event.preventDefault();
  byId("query").focus();
});

byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) showFile(target.files[0]);
  target.value = "";
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) showFile(event.dataTransfer.files[0]);
});

show();
watchStatus();
