// For each kind of view: how its hits are fetched, described and downloaded.

import { respond, url, withJson } from "./api.js";
import { fileSource } from "./files.js";
import { counted } from "./hits.js";
import { keywordsOf } from "./keywords.js";
import { FILTERS } from "./view.js";

const MOST_SPOTS = 5000;
const MOST_KEYWORD_HITS = 2000;
const ROWS = { CSV: "csv", "JSON lines": "jsonl" };
const IMAGE_FORMATS = { ...ROWS, Parquet: "parquet", "List of paths": "paths" };
const ANNOTATIONS = { "Web Annotations": "annotations" };
const REPORT = { "Report with crops (HTML)": "html" };
const TEXT_FORMATS = { "All their text": "text", "PAGE XML (zip)": "page", "ALTO (zip)": "alto" };

/**
 * @param {Record<string, string>} formats By label.
 * @param {(format: string) => Promise<Response>} ask
 * @returns {Record<string, Download>}
 */
export const offered = (formats, ask) =>
  Object.fromEntries(Object.entries(formats).map(([label, format]) => [label, () => ask(format)]));

/** @param {View} view */
export const isSpotting = ({ spot, example, sample }) => Boolean(spot || example || sample);

/** @param {View} view */
const isByText = ({ q, regex, keywords, list }) => Boolean(q || regex || keywords || list);

/** @param {View} view */
export const isRanking = (view) => !(isSpotting(view) || isByText(view) || view.like || view.files);

/**
 * @param {View} view
 * @param {Answer} answer
 */
function describeSearch({ q, regex, like, ...rest }, { hits, total = 0, terms = {} }) {
  const images = total ? counted(total, "image") : "No images";
  const narrowed = FILTERS.some((name) => rest[name]) ? ", within the filters" : "";
  if (q) return `${images} with ${q.includes('"') ? q : `“${q}”`}${narrowed}`;
  if (regex) return `${images} with the pattern ${regex}${narrowed}`;
  if (rest.keywords || rest.list) {
    const counts = Object.values(terms);
    const found = `${counts.filter(Boolean).length} of ${counted(counts.length, "keyword")}`;
    const cut = hits.length < total ? ". The best hits of each are shown: choose one for all" : "";
    return `Found ${found}${narrowed}${cut}`;
  }
  return `${images}${like && total ? `, by likeness to image ${like}` : ""}${narrowed}`;
}

/**
 * @param {View} view
 * @returns {Source}
 */
function searchSource(view) {
  const { together: _, list, exact, words, order, ...rest } = view;
  const [byText, keywords] = [isByText(view), keywordsOf(view)];
  const values = { ...rest, ...(byText && { exact }), ...(isRanking(view) && { words, order }) };
  /** @type {(path: string, more: Values, signal?: AbortSignal) => Promise<Response>} */
  const ask = async (path, more, signal) => {
    if (list && !keywords) throw new Error("This tab lacks that list: give the keywords again.");
    return keywords
      ? respond(path, { ...withJson("POST", { ...values, ...more, keywords }), signal })
      : respond(url(path, { ...values, ...more }), { signal });
  };
  // For keywords, the limit is on each term's hits.
  const each = keywords && { limit: Math.ceil(MOST_KEYWORD_HITS / keywords.split("\n").length) };
  const formats = { ...IMAGE_FORMATS, ...(byText && { ...REPORT, ...ANNOTATIONS }) };
  return {
    kind: byText ? "matches" : "images",
    whole: Boolean(keywords),
    fetch: async (offset, limit, signal) =>
      (await ask("search", { offset, limit, ...each }, signal)).json(),
    describe: (answer) => describeSearch(view, answer),
    downloads: offered({ ...formats, ...TEXT_FORMATS }, (format) =>
      ask("search/download", { format }),
    ),
  };
}

/**
 * @param {View} view
 * @param {Answer} answer
 */
function describeSpots({ spot, accepted }, { hits: [best], likely = 0 }) {
  const word = spot ? `“${spot}”` : "the word in the box";
  if (!best) return `No ${accepted ? "accepted " : ""}places for ${word}`;
  if (accepted) return `The accepted places for ${word}`;
  return (best.score ?? 0) < likely
    ? `Probably not in these pages: the nearest places to ${word}`
    : `Places for ${word}, the likeliest first`;
}

/**
 * @param {View} view
 * @returns {Source}
 */
function spotSource(view) {
  const { spot, example, sample, box, folder, printed, together, accepted } = view;
  const q = spot?.split(",").map((word) => word.trim());
  const query = sample ? {} : { q, image: example, box, printed, together: spot && together };
  /** @type {(more: Values, signal?: AbortSignal) => Promise<Response>} */
  const ask = async (more, signal) => {
    const crop = sample && { method: "POST", body: await cropOf(sample, box, signal) };
    return respond(url("spot", { ...query, folder, accepted, ...more }), { signal, ...crop });
  };
  return {
    kind: "spots",
    async fetch(offset, limit, signal) {
      const answer = await (await ask({ offset, limit }, signal)).json();
      return offset + answer.hits.length >= MOST_SPOTS ? { ...answer, total: MOST_SPOTS } : answer;
    },
    describe: (answer) => describeSpots(view, answer),
    downloads: {
      ...offered({ ...ROWS, ...ANNOTATIONS }, (format) => ask({ format, limit: MOST_SPOTS })),
      "Every verdict, on any word (CSV)": () => respond("spot/verdicts?format=csv"),
    },
  };
}

/**
 * Returns the pixels of a box on a page of an upload.
 * @param {string} page The upload's name and the page's number, with a slash between.
 * @param {string | undefined} box
 * @param {AbortSignal} [signal]
 */
async function cropOf(page, box, signal) {
  if (!/^\w+\/\d+$/.test(page)) throw new Error("The link names no page of an upload.");
  return (await respond(url(`uploads/${page}/crop`, { box }), { signal })).blob();
}

/** @param {View} view */
export function sourceOf(view) {
  if (view.files) return fileSource;
  return isSpotting(view) ? spotSource(view) : searchSource(view);
}
