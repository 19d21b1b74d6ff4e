// Starts the page. The viewer is loaded once the first screen no longer needs the line.

import { showAccount } from "./account.js";
import { complain } from "./api.js";
import { showControls } from "./controls.js";
import { byId } from "./dom.js";
import { showGrid } from "./grid/grid.js";
import "./job.js";
import { askStatus } from "./status.js";
import { follow, view } from "./view.js";

const VIEWER_DELAY_MS = 700;
/** @type {typeof import("./viewer/viewer.js") | undefined} */
let viewer;

async function showViewer() {
  try {
    viewer ??= await import("./viewer/viewer.js");
    viewer.showViewer();
  } catch (error) {
    complain(byId("problem"), error, () => location.reload());
  }
}

askStatus();
follow((again) => {
  showControls();
  showGrid(again);
  showAccount();
  if (viewer || view().image) showViewer();
});
setTimeout(async () => {
  viewer ??= await import("./viewer/viewer.js");
  viewer.startStage();
}, VIEWER_DELAY_MS);
