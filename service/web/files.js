// Files that the user tries: dropped, pasted or chosen. The service holds each and lists its pages.

import { messageOf, request } from "./api.js";
import { byId, typed } from "./dom.js";
import { counted } from "./hits.js";
import { firstStatus } from "./status.js";
import { address, filters, go, view } from "./view.js";

/** @type {Upload[]} */
let uploads = [];
let lastId = 0;

/** @type {Source} */
export const fileSource = {
  kind: "images",
  whole: true,
  fetch: async () => ({ hits: uploads.flatMap(({ hits }) => hits) }),
  describe({ hits }) {
    if (!uploads.length) return "No files: drop, paste or choose some. They are not indexed.";
    const failed = uploads.filter((upload) => upload.failed).length;
    const waiting = uploads.filter(({ id, failed }) => !id && !failed).length;
    const pages = counted(hits.filter(({ note }) => !note).length, "page");
    const parts = [
      `${pages} in ${counted(uploads.length, "file")}`,
      failed && `${failed} failed`,
      waiting && `${waiting} still to send`,
    ];
    return parts.filter(Boolean).join(", ");
  },
  downloads: {},
};

/**
 * @param {Upload} upload
 * @param {PageOutline} page
 * @returns {Hit}
 */
function hitOf(upload, { error, ...page }) {
  // Ids are negative, as no indexed image's is. A page keeps its id when it is sent again.
  const id = upload.hits.find((hit) => hit.page === page.page)?.id ?? --lastId;
  return { ...page, id, uri: upload.file.name, upload, note: error };
}

/**
 * Sends a file, or sends it again if the service has let it go.
 * @param {Upload} upload
 */
export async function send(upload) {
  try {
    const { max_upload: most } = await firstStatus;
    if (upload.file.size > most)
      throw new Error(`It is larger than the limit of ${most / 2 ** 20} MiB.`);
    /** @type {{ id: string, pages: PageOutline[] }} */
    const { id, pages } = await request("uploads", {}, { method: "POST", body: upload.file });
    const hits = pages.map((page) => ({ ...hitOf(upload, page), pages: pages.length }));
    Object.assign(upload, { id, hits, failed: false });
  } catch (error) {
    Object.assign(upload, {
      failed: true,
      hits: [hitOf(upload, { page: 1, error: messageOf(error) })],
    });
  }
  dispatchEvent(new Event("fileschange"));
}

/** @param {FileList | null | undefined} files */
async function tryFiles(files) {
  if (!files?.length) return;
  /** @type {Upload[]} */
  const batch = [...files].map((file) => ({ file, hits: [] }));
  for (const upload of batch) upload.hits = [hitOf(upload, { page: 1, error: "Sending…" })];
  uploads = batch;
  const list = { ...filters(), files: 1 };
  go(address(list));
  dispatchEvent(new Event("fileschange"));
  for (const upload of batch) if (uploads === batch) await send(upload);
  const [only, ...others] = batch.flatMap(({ hits }) => hits);
  if (only && !only.note && !others.length && uploads === batch && view().files) {
    go(address({ ...list, image: only.id, at: 0 }));
  }
}

const chooser = typed("file", HTMLInputElement);
byId("choose").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  tryFiles(chooser.files);
  chooser.value = "";
});

// A thumbnail that is dragged within the page counts as a file too.
let ownDrag = false;
addEventListener("dragstart", () => (ownDrag = true));
addEventListener("dragend", () => (ownDrag = false));
addEventListener("dragover", (event) => {
  if (ownDrag || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (ownDrag || !event.dataTransfer?.files.length) return;
  event.preventDefault();
  tryFiles(event.dataTransfer.files);
});
addEventListener("paste", ({ clipboardData, target }) => {
  // A spreadsheet copies its cells as text and as a picture.
  const intoField = target instanceof Element && target.matches("input, textarea");
  if (!(intoField && clipboardData?.types.includes("text/plain"))) tryFiles(clipboardData?.files);
});
