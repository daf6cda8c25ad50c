// Talking to the server. Addresses are relative, since a secret link is a prefix of the path.

import { h } from "./dom.js";

const PATIENCE_MS = 40_000;

// Not kept in sessionStorage, which a duplicated tab would inherit along with the question.
const tab = crypto.getRandomValues(new Uint32Array(3)).join("-");

/** What this browser remembers: the `name` of its user. */
export const person = (() => {
  try {
    return localStorage;
  } catch {
    return {}; // Site data is blocked, so the name lasts until the page closes.
  }
})();

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("askless cannot be reached. If it has stopped, start it again.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? "askless met an error. Its terminal says more.");
}

export async function call(name, fields = {}) {
  const response = await request(`api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ tab, who: person.name, ...fields }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  return response.json();
}

export const leave = () => navigator.sendBeacon("api/leave", JSON.stringify({ tab }));

/** Fetch a file first and then save it, so that a failure can be shown on the page. */
export async function download(kind) {
  const response = await request(`download/${kind}`);
  const [, plain, encoded] = response.headers
    .get("Content-Disposition")
    .match(/filename(?:="(.*)"|\*=utf-8''(.*))/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), PATIENCE_MS);
}
