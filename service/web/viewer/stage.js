// The picture, with deep zoom by OpenSeadragon over the service's tiles.

import { respond } from "../api.js";
import { byId, element, typed } from "../dom.js";
import { pathOf, thumbnailOf } from "../hits.js";

const TILE_SIDE = 512;
const OVERVIEW_SIDE = 2048;
const TILE_MS = 130_000;
const stage = byId("stage");
const standIn = typed("stand-in", HTMLImageElement);
/** @type {OpenSeadragon.Viewer | undefined} */
let viewer;
/** @type {Promise<OpenSeadragon.Viewer> | undefined} */
let starting;
/** From the image's pixels to the stage's. */
let matrix = new DOMMatrix();

/** Returns how often a page is halved until it is one tile. @param {Sized} page */
const halvings = ({ width, height }) =>
  Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / OVERVIEW_SIDE)));

/** @param {Sized} page */
const overviewOf = (page) => `${pathOf(page)}/tiles/${halvings(page)}/0/0`;

function followView() {
  const image = viewer?.world.getItemAt(0);
  if (!image) return;
  const step = 1024;
  const at = (x = 0, y = 0) => image.imageToViewerElementCoordinates(new OpenSeadragon.Point(x, y));
  const [origin, across, down] = [at(), at(step, 0), at(0, step)];
  const axes = [across, down].flatMap(({ x, y }) => [(x - origin.x) / step, (y - origin.y) / step]);
  matrix = new DOMMatrix([...axes, origin.x, origin.y]);
  byId("text-layer").style.transform = String(matrix);
  typed("shapes", SVGGElement).setAttribute("transform", String(matrix));
}

/** Loads the library, which the first screen does not wait for. */
export function startStage() {
  starting ??= new Promise((resolve, reject) => {
    const script = element("script", { src: "web/vendor/openseadragon.min.js" });
    script.addEventListener("error", () => {
      starting = undefined;
      reject(new Error("The viewer could not be loaded."));
    });
    script.addEventListener("load", () => {
      const still = matchMedia("(prefers-reduced-motion)").matches;
      viewer = OpenSeadragon({
        element: byId("canvas"),
        drawer: "canvas",
        showNavigationControl: false,
        tabIndex: -1,
        keyboardNavEnabled: false,
        gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
        animationTime: still ? 0 : 0.25,
        zoomPerScroll: 1.4,
        maxZoomPixelRatio: 6,
        minZoomImageRatio: 1,
        immediateRender: true,
        imageLoaderLimit: 4,
        timeout: TILE_MS,
      });
      viewer.addHandler("update-viewport", followView);
      resolve(viewer);
    });
    document.head.append(script);
  });
  return starting;
}

/** @param {Sized} page */
function tileSource(page) {
  const last = halvings(page);
  /** @param {number} level OpenSeadragon counts from the smallest. */
  const side = (level) => (level ? TILE_SIDE : OVERVIEW_SIDE);
  /** @type {(level: number, column: number, row: number) => string} */
  const getTileUrl = (level, column, row) =>
    `${pathOf(page)}/tiles/${last - level}/${column}/${row}`;
  const { width, height } = page;
  return {
    width,
    height,
    tileSize: TILE_SIDE,
    minLevel: 0,
    maxLevel: last,
    getTileWidth: side,
    getTileHeight: side,
    getTileUrl,
  };
}

/**
 * Returns the stage's pixels for each of the page's, when all of it is in sight.
 * @param {Sized} page
 */
export const wholeScale = ({ width, height }) =>
  Math.min(stage.clientWidth / width, stage.clientHeight / height);

export function clearStage() {
  viewer?.close();
  standIn.hidden = true;
  stage.dataset.state = "opening";
}

/**
 * Shows a page whole, or close to `focus`. It resolves once the page is drawn.
 * @param {Sized} page
 * @param {Box | undefined} focus
 * @param {AbortSignal} signal
 * @param {(error: unknown) => void} failed Told of each tile that does not come.
 */
export async function showPage(page, focus, signal, failed) {
  standIn.hidden = Boolean(focus);
  if (!focus)
    standIn.src = pictures.get(overviewOf(page))?.naturalWidth
      ? overviewOf(page)
      : thumbnailOf(page);
  fetchAhead(page);
  const own = await startStage();
  signal.throwIfAborted();
  for (const name of /** @type {const} */ (["open", "tile-drawn", "tile-load-failed"]))
    own.removeAllHandlers(name);
  own.addHandler("tile-load-failed", ({ tile }) => {
    respond(tile.getUrl(), { signal }).then(
      () => failed(new Error("Part of the image did not load.")),
      failed,
    );
  });
  own.addHandler("open", () => {
    own.forceResize();
    own.viewport.setRotation(0, true);
    own.viewport.resize(new OpenSeadragon.Point(stage.clientWidth, stage.clientHeight));
    own.viewport.goHome(true);
    if (focus) zoomTo(focus, true);
    followView();
    stage.dataset.state = "open";
  });
  await new Promise((drawn) => {
    own.addOnceHandler("tile-drawn", drawn);
    own.open({ tileSource: tileSource(page) });
  });
  standIn.hidden = true;
  stage.dataset.state = "drawn";
}

/** @type {Map<string, HTMLImageElement>} While one is held, the browser does not ask for it again. */
const pictures = new Map();

/** @param {Sized} page */
export function fetchAhead(page) {
  const src = overviewOf(page);
  const image = pictures.get(src) ?? element("img", { src });
  image.decode().catch(() => pictures.delete(src));
  pictures.delete(src);
  pictures.set(src, image);
  for (const old of [...pictures.keys()].slice(0, -4)) pictures.delete(old);
}

/**
 * Has the service make the finer tiles, which it makes a level at a time, before they are zoomed to.
 * @param {Sized} page
 * @param {AbortSignal} signal
 */
export async function prepareDetail(page, signal) {
  for (let level = halvings(page) - 1; level >= 0; level--) {
    await fetch(`${pathOf(page)}/tiles/${level}/0/0`, { signal }).catch(() => null);
  }
}

/** Shows a box of the image with some room around it. @param {Box} box */
export function zoomTo([x1, y1, x2, y2], atOnce = false) {
  if (!viewer?.world.getItemCount()) return;
  const [across, down] = [
    Math.max(0.15 * (x2 - x1), 5 * Math.min(x2 - x1, y2 - y1)),
    0.15 * (y2 - y1),
  ];
  const area = viewer.viewport.imageToViewportRectangle(
    x1 - across,
    y1 - down,
    x2 - x1 + 2 * across,
    y2 - y1 + 2 * down,
  );
  viewer.viewport.fitBoundsWithConstraints(area, atOnce);
}

/**
 * @param {number} factor
 * @param {MouseEvent} [pointer] What stays in place; by default, the middle.
 */
export function zoom(factor, pointer) {
  if (!viewer) return;
  const { viewport } = viewer;
  const fixed =
    pointer &&
    viewport.windowToViewportCoordinates(new OpenSeadragon.Point(pointer.pageX, pointer.pageY));
  viewport.zoomBy(factor, fixed).applyConstraints();
}

/**
 * Moves the view by shares of the stage's width.
 * @param {number} right
 * @param {number} down
 */
export function pan(right, down) {
  if (!viewer) return;
  const step = new OpenSeadragon.Point(right, down).times(stage.clientWidth);
  const { viewport } = viewer;
  viewport
    .panBy(viewport.deltaPointsFromPixels(step.rotate(-viewport.getRotation())))
    .applyConstraints();
}

export const showWhole = () => viewer?.viewport.goHome();

export const turn = () =>
  viewer?.viewport.setRotation((viewer.viewport.getRotation() + 90) % 360, true).goHome(true);

export const isZoomed = () =>
  Boolean(viewer && viewer.viewport.getZoom() > 1.01 * viewer.viewport.getHomeZoom());

/**
 * Returns the point of the image that a pointer is on.
 * @param {MouseEvent} pointer
 */
export function imagePoint({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return matrix.inverse().transformPoint({ x: clientX - left, y: clientY - top });
}
