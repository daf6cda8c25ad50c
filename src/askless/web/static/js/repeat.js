// The blind repeat: a few rows answered again, to see whether the expert agrees with themselves.

import { about } from "./answering.js";
import { call } from "./api.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { count, h } from "./dom.js";
import { listing } from "./listing.js";
import { say } from "./messages.js";
import { attempt, takeDetour } from "./session.js";

export const startRepeat = () =>
  trying(async () => {
    const { cards } = await call("repeats");
    if (!cards.length) throw new Error("There are no answers left to repeat.");
    closeDialog();
    say("Your first answers are hidden, and will not change.");
    ask(cards, 0);
  });

function ask(cards, place) {
  const card = cards[place];
  if (!card) {
    takeDetour(null);
    return trying(report);
  }
  const next = () => ask(cards, place + 1);
  takeDetour({
    card,
    title: `Blind repeat: ${place + 1} of ${cards.length}`,
    submit: (given) => attempt("repeat", { ...about(card), ...given }, next),
    skip: next,
  });
}

async function report() {
  const { n_repeated, total } = await call("consistency");
  if (!n_repeated) return;
  const [list, load] = listing("consistency");
  const meaning = total
    ? "No model can follow answers that vary. Sharper definitions, merged classes or a looser " +
      "target would help. These rows got another answer the second time:"
    : "So few rows cannot rule out a rare slip, but there is no sign that the answers vary.";
  openDialog("Blind repeat", [
    h("p.promise", {}, `The same answer on ${n_repeated - total} of ${count(n_repeated, "row")}.`),
    h("p", {}, meaning),
    total > 0 && list,
  ]);
  if (total) load({});
}
