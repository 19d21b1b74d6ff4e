// Asks the service for its status again and again, and tells those who watch.

import { complain, request } from "./api.js";
import { byId } from "./dom.js";
import { startAfresh } from "./view.js";

const BUSY_MS = 1000;
const IDLE_MS = 4000;

/** @type {((now: Status) => void)[]} */
const watchers = [];
/** @type {Status | undefined} */
let latest;
let timer = 0;

/** @param {(now: Status) => void} watcher */
export const watchStatus = (watcher) => watchers.push(watcher);

/** @type {Promise<Status>} */
export const firstStatus = new Promise(watchStatus);

/** @param {string} stage */
export const hasStage = (stage) => latest?.stages.includes(stage) ?? false;

export async function askStatus() {
  try {
    /** @type {Status} */
    const now = await request("status");
    // In another index, the same ids and addresses stand for other images.
    if (latest && latest.identity !== now.identity) return startAfresh();
    latest = now;
    byId("offline").replaceChildren();
    for (const watcher of watchers) watcher(now);
  } catch (error) {
    complain(byId("offline"), error, askStatus);
  }
  clearTimeout(timer);
  if (!document.hidden)
    timer = setTimeout(askStatus, latest?.indexing || latest?.job?.retry_in ? BUSY_MS : IDLE_MS);
}

document.addEventListener("visibilitychange", () => document.hidden || askStatus());
