// One image with its lines, text and textual words; a box dragged on it spots a word.

import { address, byId, element, go, nameOf, request, view } from "./common.js";

const dialog = byId("viewer");
const picture = byId("picture");
let opening = 0;

function begin(name) {
  byId("name").textContent = name;
  byId("about").textContent = "Looking for text…";
  picture.replaceChildren();
  byId("lines").replaceChildren();
  if (!dialog.open) dialog.showModal();
  return ++opening;
}

function showPixels(url, { width, height }) {
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.append(element("svg:image", { href: url, width, height, preserveAspectRatio: "none" }));
}

function label({ polygon: [[x, y], [x2, y2], , [x4, y4]], text }) {
  const turn = `rotate(${(Math.atan2(y2 - y, x2 - x) * 180) / Math.PI} ${x} ${y})`;
  const size = 0.5 * Math.hypot(x4 - x, y4 - y);
  return element("svg:text", { x, y, transform: turn, "font-size": size }, text);
}

function showDetection({ lines, words, textuality, width, height }) {
  const group = (name, children) => element("svg:g", { class: name }, ...children);
  const strokes = words.map(({ top, bottom }) => `M${top}L${bottom}`).join("");
  picture.append(
    group("words", [element("svg:path", { d: strokes })]),
    group("lines", lines.map(({ polygon }) => element("svg:polygon", { points: polygon.join(" ") }))),
    group("text", lines.filter((line) => line.text).map(label)),
  );
  byId("lines").append(...lines.map(({ text }) => element("li", text ? {} : { class: "unread" }, text ?? "unread")));
  byId("about").textContent = `${width} × ${height}, textuality ${textuality.toFixed(2)}, lines: ${lines.length}`;
}

function mark([x1, y1, x2, y2]) {
  picture.querySelector(".mark")?.remove();
  picture.append(element("svg:rect", { class: "mark", x: x1, y: y1, width: x2 - x1, height: y2 - y1 }));
}

async function guarded(turn, work) {
  try {
    await work(() => turn === opening);
  } catch (error) {
    if (turn === opening) byId("about").textContent = error.message;
  }
}

function offerActions(image) {
  byId("like").hidden = byId("original").hidden = !image;
  byId("like").href = address({ like: image });
  byId("like").dataset.view = "";
  byId("original").href = `images/${image}/file`;
  allowSpotting();
}

export function allowSpotting() {
  byId("box").hidden = byId("spot-word").hidden || !view().image;
  picture.classList.toggle("spots", !byId("box").hidden);
}

export function showViewer() {
  const { image, mark: box } = view();
  if (!/^\d+$/.test(image ?? "")) return dialog.close();
  offerActions(image);
  return guarded(begin(`Image ${image}`), async (isCurrent) => {
    const record = await request(`images/${image}`);
    if (!isCurrent()) return;
    byId("name").textContent = nameOf(record);
    showPixels(`images/${image}/thumbnail?size=2400`, record);
    if (box) mark(box.split(",").map(Number));
    const detection = await request(`images/${image}/lines`, { read: true, explain: true });
    if (isCurrent()) showDetection(detection);
  });
}

export function showFile(file) {
  if (view().image) history.pushState(null, "", address({ ...view(), image: null, mark: null }));
  offerActions(null);
  return guarded(begin(file.name), async (isCurrent) => {
    // The service sends the pixels back, since browsers cannot show TIFF, HEIC or PDF.
    const options = { read: true, explain: true, preview: true };
    const detection = await request("detect", options, { method: "POST", body: file });
    if (!isCurrent()) return;
    showPixels(detection.preview, detection);
    showDetection(detection);
  });
}

const spot = (box) => go(address({ example: view().image, box }));

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  const { width, height } = picture.viewBox.baseVal;
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)].map(Math.round);
}

picture.addEventListener("pointerdown", (down) => {
  if (byId("box").hidden || down.button) return;
  const [x, y] = pointOf(down);
  const boxTo = ([u, v]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
  picture.setPointerCapture(down.pointerId);
  picture.onpointermove = (move) => mark(boxTo(pointOf(move)));
  picture.onpointerup = (up) => Math.abs(up.clientX - down.clientX) > 5 && spot(boxTo(pointOf(up)));
  picture.onlostpointercapture = () => (picture.onpointermove = picture.onpointerup = null);
});

byId("box").addEventListener("submit", (event) => {
  event.preventDefault();
  spot(event.target.box.value);
});

function leave() {
  opening++;
  if (view().image) go(address({ ...view(), image: null, mark: null }));
  else dialog.close();
}
byId("close").addEventListener("click", leave);
dialog.addEventListener("cancel", leave);
