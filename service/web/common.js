// Requests, elements, and the view, which lives in the URL.

export const byId = (id) => document.getElementById(id);

/** Children are appended as text or nodes, so users' words are never read as markup. */
export function element(tag, attributes = {}, ...children) {
  const made = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const given = (values) => Object.entries(values).filter(([, value]) => (value ?? "") !== "");

export async function request(path, values = {}, options = {}) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(`${path}?${new URLSearchParams(given(values))}`, options);
    if (response.ok) return response.json();
    if (response.status !== 503 || tries === 4) throw new Error((await response.json()).error);
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

export const view = () => Object.fromEntries(new URLSearchParams(location.search));

export const address = (values) => `./?${new URLSearchParams(given(values))}`;

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function nameOf({ uri, page }) {
  return uri.split("::")[0].split("/").pop() + (page > 1 ? `, page ${page}` : "");
}
