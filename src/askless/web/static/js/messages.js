// What just happened, and what went wrong.

import { button, byId, fill, h } from "./dom.js";

export const say = (text) => fill(byId("status"), text);

/** Show a problem until `calm` is called. */
export function warn(headline, cause, retry) {
  const trouble = byId("trouble");
  const text = h("p", {}, h("strong", {}, headline), " ", cause);
  // A screen reader would read the alert out again at every failed poll.
  if (trouble.firstChild?.textContent !== text.textContent || retry) {
    fill(trouble, text, retry && button("Try again", retry));
  }
  trouble.hidden = false;
}

export function calm() {
  byId("trouble").hidden = true;
  fill(byId("trouble"));
}
