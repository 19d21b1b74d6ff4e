// A card's picture. It is a canvas, whose memory can be given back: a browser keeps the pixels of
// every <img> that was scrolled past, up to hundreds of megabytes.

import { messageOf, respond } from "../api.js";
import { element } from "../dom.js";

/**
 * Puts the picture at an address into a frame, or else why there is none.
 * @param {HTMLElement} frame
 * @param {string} address
 * @param {AbortSignal} gone Calls off the request, so that the service drops its work too.
 */
export async function showThumbnail(frame, address, gone) {
  try {
    const response = await respond(address, { signal: gone });
    const bitmap = await createImageBitmap(await response.blob());
    if (gone.aborted) return bitmap.close();
    const canvas = element("canvas", { width: bitmap.width, height: bitmap.height });
    const context = canvas.getContext("bitmaprenderer");
    context?.transferFromImageBitmap(bitmap);
    gone.addEventListener("abort", () => context?.transferFromImageBitmap(null));
    frame.prepend(canvas);
  } catch (error) {
    if (!gone.aborted) frame.replaceChildren(element("p", { class: "lost" }, messageOf(error)));
  }
}
