// Requests to the service, and what to show when one fails.

import { button } from "./dom.js";

const BUSY = 503;
const TRIES = 4;

class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Returns a relative address with those of the values that are given. A list repeats its name.
 * @param {string} path
 * @param {Values} values
 */
export function url(path, values = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value ?? ""].flat().flatMap((one) => (one === "" ? [] : [[name, String(one)]])),
  );
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/**
 * Returns a response that succeeded, having waited a little for a busy service.
 * @param {string} address
 * @param {RequestInit} options
 */
export async function respond(address, options = {}) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(address, options).catch((error) => {
      throw options.signal?.aborted ? error : new Refusal("The service does not answer.", 0);
    });
    if (response.ok) return response;
    if (response.status !== BUSY || tries === TRIES) {
      // A proxy's errors are not JSON.
      const { error } = await response.json().catch(() => ({}));
      const { status, statusText } = response;
      throw new Refusal(error ?? `The service's proxy answered ${status} ${statusText}`, status);
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

/**
 * @param {string} path
 * @param {Values} values
 * @param {RequestInit} options
 */
export const request = async (path, values = {}, options = {}) =>
  (await respond(url(path, values), options)).json();

/**
 * Returns the options of a request that carries `values`.
 * @param {string} method
 * @param {object} values
 */
export const withJson = (method, values) => ({
  method,
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(values),
});

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Shows why something failed, with a button that tries it again.
 * @param {Element} place
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function complain(place, error, retry) {
  const again = () => {
    place.replaceChildren();
    retry();
  };
  const parts =
    error instanceof Refusal && error.status === 401
      ? ["You are signed out. ", button("Sign in", () => location.reload())]
      : [`${messageOf(error)} `, button("Try again", again)];
  place.replaceChildren(...parts);
}
