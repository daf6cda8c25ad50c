// How it works, the keys, and the name that goes with this browser's answers.

import { person } from "./api.js";
import { openDialog } from "./dialog.js";
import { field, h } from "./dom.js";

const HOW =
  "Your first answers teach a model. Then some rows are drawn at random to check it, until " +
  "askless can promise how few labels are wrong. You never see the model’s guess, so that it " +
  "cannot sway you. Each answer is saved at once: close the page whenever you like.";

export function openHelp(commands) {
  const keys = [{ key: "1–9, 0", help: "Answer with that class" }, ...commands];
  const name = h("input", {
    value: person.name,
    autocomplete: "name",
    dir: "auto",
    oninput: () => (person.name = name.value),
  });
  openDialog("How it works", [
    h("p", {}, HOW),
    h(
      "dl.keys",
      {},
      keys.map(({ key, help }) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, help)]),
    ),
    field("Your name, saved with each answer (optional)", name),
  ]);
}
