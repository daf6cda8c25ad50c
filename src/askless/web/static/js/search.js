// Searching the rows, to volunteer examples of a rare class.

import { openDialog } from "./dialog.js";
import { field, h } from "./dom.js";
import { listing } from "./listing.js";

const PAUSE_MS = 200;

// Kept, since one search usually yields several examples.
let query = "";

export function openSearch() {
  const [list, load] = listing("search");
  let timer;
  const oninput = () => {
    query = input.value;
    clearTimeout(timer);
    timer = setTimeout(() => load({ query }), PAUSE_MS);
  };
  const input = h("input", { value: query, dir: "auto", autofocus: true, oninput });
  const words = field("Know of a rare class? Find rows with these words, and label a few.", input);
  openDialog("Search the rows", [words, list], ".tall");
  input.select();
  if (query) load({ query });
}
