// Calls the page's own server, and keeps the answers that a screen shows current.

import { redraw } from "./dom.js";

const TOKEN = new URLSearchParams(location.search).get("token");
const GONE = "reberth ui does not answer. If it was ended, start it again and open its new link.";

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Builds a path from a template, with each value escaped. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export async function call(method, route, body, signal) {
  const headers = { Authorization: `Bearer ${TOKEN}`, "Content-Type": "application/json" };
  let response, answer;
  try {
    response = await fetch(`/api${route}`, { method, headers, signal, body: body && JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new ApiError(GONE, 0);
  }
  if (!response.ok) throw new ApiError(answer.error ?? answer.detail, response.status);
  return answer;
}

export const get = (route, signal) => call("GET", route, undefined, signal);

/** An answer that is asked for at once, again on `reload`, and again after `every` milliseconds. */
export class Query {
  value = null;
  error = null;
  /** True from a `reload` until its answer. `value` is that of the earlier question meanwhile. */
  pending = true;
  #ask;
  #every;
  #timer;
  #request;
  #closed;
  #settle;

  constructor(closed, ask, every) {
    [this.#closed, this.#ask, this.#every] = [closed, ask, every];
    closed.addEventListener("abort", () => this.#cancel());
    this.reload();
  }

  /** Resolves to true with the answer, or to false if another question has taken its place. */
  reload(delay = 0) {
    this.#cancel();
    this.pending = true;
    this.#timer = setTimeout(() => this.#run(), delay);
    return new Promise((resolve) => (this.#settle = resolve));
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#request?.abort();
    this.#settle?.(false);
  }

  async #run() {
    if (this.#closed.aborted) return;
    const { signal } = (this.#request = new AbortController());
    if (this.pending || !document.hidden) {
      const outcome = await this.#ask(signal).then(
        (value) => ({ value, error: null }),
        (error) => (this.pending ? { value: null, error } : { error }),
      );
      if (signal.aborted) return;
      Object.assign(this, outcome, { pending: false });
      this.#settle(true);
      redraw();
    }
    if (this.#every) this.#timer = setTimeout(() => this.#run(), this.#every);
  }
}
