// The ranked grid, loaded a page at a time as it is scrolled.

import { address, byId, element, nameOf, request, view } from "./common.js";

const PAGE = 60;
const grid = byId("grid");
const more = byId("more");
let current = { key: null };

function card(hit, values) {
  const source = hit.box ? `crop?box=${hit.box}` : "thumbnail";
  const image = element("img", { loading: "lazy", alt: "", src: `images/${hit.id}/${source}` });
  const figure = hit.box || values.like ? hit.score : hit.textuality;
  const caption = element("p", {}, element("span", {}, nameOf(hit)), element("b", {}, figure.toFixed(2)));
  const target = address({ ...values, image: hit.id, mark: hit.box });
  const link = element("a", { href: target, title: hit.uri, "data-view": "" }, image, caption);
  if (hit.lines) link.append(element("p", {}, element("span", {}, hit.lines.map((l) => l.text).join(" / "))));
  return element("li", {}, link);
}

function fetchHits({ q, like, spot, example, box, textuality, folder }, offset) {
  if (spot || example) return request("spot", { q: spot, image: example, box, folder, limit: PAGE });
  return request("search", { q, like, textuality, folder, offset, limit: PAGE });
}

function describe({ q, like, spot, example }, count) {
  const images = `${count.toLocaleString()} ${count === 1 ? "image" : "images"}`;
  if (spot || example) return `The ${count} best places for ${spot ? `“${spot}”` : "the word in the box"}`;
  if (q) return `${images} with “${q}”`;
  return like ? `${images}, by likeness to image ${like}` : `${images}, the most textual first`;
}

async function load(listing, fresh) {
  if (listing.loading) return;
  listing.loading = true;
  const { values } = listing;
  let answer = { hits: [] };
  let problem = "";
  try {
    answer = await fetchHits(values, listing.count);
  } catch (error) {
    problem = error.message;
  }
  listing.loading = false;
  if (listing !== current) return;
  if (fresh) grid.replaceChildren();
  // While indexing goes on, ranks shift between pages.
  const unseen = answer.hits.filter((hit) => hit.box || !listing.ids.has(hit.id));
  unseen.forEach((hit) => listing.ids.add(hit.id));
  grid.append(...unseen.map((hit) => card(hit, values)));
  grid.classList.toggle("spots", Boolean(values.spot || values.example));
  listing.count += answer.hits.length;
  byId("problem").textContent = problem;
  byId("summary").textContent = problem ? "" : describe(values, answer.total ?? listing.count);
  more.hidden = !(listing.count < answer.total);
  watcher.unobserve(more);
  watcher.observe(more);
}

export function showGrid({ refresh = false } = {}) {
  const { image, mark, ...values } = view();
  const key = address(values);
  const undisturbed = scrollY === 0 && !image && !grid.contains(document.activeElement);
  if (key === current.key && !(refresh && (undisturbed || !current.count))) return;
  if (key !== current.key) scrollTo(0, 0);
  current = { key, values, count: 0, ids: new Set() };
  more.hidden = true;
  byId("everything").hidden = !(values.q || values.like || values.spot || values.example);
  load(current, true);
}

const watcher = new IntersectionObserver(
  ([entry]) => entry.isIntersecting && !more.hidden && load(current),
  { rootMargin: "600px" },
);
more.addEventListener("click", () => load(current));
