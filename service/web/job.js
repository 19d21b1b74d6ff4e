// What the indexing job is doing, or why it stopped.

import { respond } from "./api.js";
import { byId, say, typed } from "./dom.js";
import { askStatus, watchStatus } from "./status.js";

/** @type {Record<string, string>} */
const STEPS = {
  starting: "Starting",
  index: "Indexing",
  lines: "Outlining lines",
  read: "Reading",
  spot: "Preparing for spotting",
};
const bar = typed("job-bar", HTMLProgressElement);

/** @param {NonNullable<Status["job"]>} job */
function describe({ step, done, total, error, retry_in: wait, warnings }) {
  if (wait === null) {
    return `${STEPS[step] ?? step}: ${done.toLocaleString()}${total ? ` of ${total.toLocaleString()}` : ""}`;
  }
  const when = wait < 120 ? `${wait} s` : `${Math.round(wait / 60)} min`;
  const cause = error ?? warnings[0] ?? "part of a source was out of reach";
  return `Indexing is not complete: ${cause.replace(/\.$/, "")}. Next attempt in ${when}.`;
}

watchStatus(({ indexing, job }) => {
  const waits = typeof job?.retry_in === "number";
  byId("job").hidden = !indexing && !waits;
  byId("job").classList.toggle("problem", waits);
  byId("job-retry").hidden = !waits;
  bar.hidden = !indexing;
  if (job) say(byId("job-text"), describe(job));
  if (job?.total) Object.assign(bar, { max: job.total, value: job.done });
  else bar.removeAttribute("value");
});

// If it is refused, the attempt has begun already, and the status will say so.
byId("job-retry").addEventListener("click", () =>
  respond("job/retry", { method: "POST" }).then(askStatus, askStatus),
);
