// How it works, the keys, and the name that goes with this browser's answers.

import { person } from "./api.js";
import { openDialog } from "./dialog.js";
import { field, h } from "./dom.js";
import { session } from "./session.js";

const HOW =
  "Your first answers teach a model. Then some rows are drawn at random to check it, until " +
  "askless can promise how few labels are wrong. You never see the model’s guess, so that it " +
  "cannot sway you. Each answer is saved at once: close the page whenever you like.";

const HOW_EXACT =
  "Each answer rules out some linear rules, until all that are left agree on every row. So every " +
  "answer must be right: if two rows are too close to call, say that you cannot tell. Each answer " +
  "is saved at once: close the page whenever you like.";

const HOW_PREDICTED =
  "The rows already have labels made elsewhere. Your first answers correct the doubtful ones. " +
  "Then rows are drawn at random, until askless can keep its promise. You never see those " +
  "labels, so that they cannot sway you. Each answer is saved at once: close the page whenever " +
  "you like.";

export function openHelp(commands) {
  const { is_exact, compares, has_predictions } = session.state.progress;
  const keys = [
    { key: "1–9, 0", help: "Answer with that class" },
    ...(compares ? [{ key: "a, b, =", help: "Of two rows: A, B or level, as 1, 2 and 3 do" }] : []),
    ...commands,
  ];
  const name = h("input", {
    value: person.name,
    autocomplete: "name",
    dir: "auto",
    oninput: () => (person.name = name.value),
  });
  openDialog("How it works", [
    h("p", {}, is_exact ? HOW_EXACT : has_predictions ? HOW_PREDICTED : HOW),
    h(
      "dl.keys",
      {},
      keys.map(({ key, help }) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, help)]),
    ),
    field("Your name, saved with each answer (optional)", name),
  ]);
}
