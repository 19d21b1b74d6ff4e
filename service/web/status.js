// The histogram, the indexing job's progress, and the failures.

import { byId, element, request, view } from "./common.js";
import { showGrid } from "./grid.js";
import { allowSpotting } from "./viewer.js";

let last = null;

export function showMinimum(minimum = view().textuality ?? 0) {
  byId("slider").value = minimum;
  byId("slider-value").value = Number(minimum).toFixed(2);
  const counts = last?.histogram ?? [];
  const most = Math.max(1, ...counts);
  const bars = counts.map((count, place) => {
    const bar = element("div", place / counts.length < minimum - 1e-9 ? { class: "below" } : {});
    bar.style.height = `${100 * Math.sqrt(count / most)}%`;
    return bar;
  });
  byId("histogram").replaceChildren(...bars);
}

function showJob({ indexing, job }) {
  const [text, bar] = byId("job").children;
  byId("job").hidden = !indexing && !job?.error;
  bar.hidden = !indexing;
  if (!job) return;
  const total = job.total ? ` of ${job.total.toLocaleString()}` : "";
  text.textContent = job.error ? `Indexing stopped: ${job.error}` : `${job.step}: ${job.done.toLocaleString()}${total}`;
  if (job.total) Object.assign(bar, { max: job.total, value: job.done });
}

async function showFailures({ failed, job }) {
  const [title, list] = byId("failures").children;
  const warnings = job?.warnings ?? [];
  const rows = failed ? await request("failures") : [];
  title.textContent = `${failed.toLocaleString()} failed${warnings.length ? `, ${warnings.length} warnings` : ""}`;
  const texts = [...warnings, ...rows.map(({ uri, error }) => `${uri}: ${error}`)];
  list.replaceChildren(...texts.map((text) => element("li", {}, text)));
  byId("failures").hidden = !texts.length;
}

export async function watchStatus() {
  try {
    const [before, now] = [last, await request("status")];
    last = now;
    byId("spot-word").hidden = !now.stages.includes("spot");
    allowSpotting();
    showJob(now);
    if (before?.images !== now.images) showMinimum();
    if (before && (before.images !== now.images || before.indexing !== now.indexing)) showGrid({ refresh: true });
    if (before?.failed !== now.failed || before?.indexing !== now.indexing) await showFailures(now);
  } catch (error) {
    byId("problem").textContent = error.message;
  }
  setTimeout(watchStatus, last?.indexing ? 1000 : 10000);
}
