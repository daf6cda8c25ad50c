// Answering, putting off and undoing. An answer is {label, is_new?}, {verdict} or {unsure: true}.

import { call } from "./api.js";
import { rowName, verdictInWords } from "./comparing.js";
import { quoted } from "./dom.js";
import { say, warn } from "./messages.js";
import { attempt, currentCard, session, takeDetour } from "./session.js";

const undoSteps = [];

/** The fields by which the server knows a card. */
export const about = ({ id, row, seen }) => ({ id, row, seen });

export const inWords = ({ unsure, verdict, label }) =>
  unsure ? "cannot tell" : quoted(verdict ? verdictInWords(verdict) : label);

const subject = (card) => (card.other ? "The comparison" : rowName(card));

/** Make `u` call the server with `name` and `fields`, and then `then`. */
export const onUndo = (name, fields, then) => undoSteps.push({ name, fields, then });

export function undo() {
  if (session.detour?.submit) return say("A blind repeat has no undo: the first answers stand.");
  if (!undoSteps.length) return say("Nothing to undo. The history has every earlier answer.");
  const { name, fields, then } = undoSteps.at(-1);
  attempt(name, fields, () => {
    undoSteps.pop();
    session.detour = null;
    then();
  });
}

/** Undo an edit of the classes, which the server allows only until the next answer. */
export const onUndoEdit = () => onUndo("undo-edit", {}, () => say("The edit was undone."));

function forgetEdits() {
  undoSteps.splice(0, Infinity, ...undoSteps.filter(({ name }) => name !== "undo-edit"));
}

function bringBack(card, message) {
  say(message);
  if (session.state.question?.id !== card.id) session.detour = { card, title: "Taken back" };
}

export function answer(given, card = currentCard()) {
  const { detour } = session;
  if (detour?.submit) return detour.submit(given);
  attempt("answer", { ...about(card), ...given }, ({ answered }) => {
    const asked = { ...card, id: answered };
    session.detour = null;
    say(`${rowName(card)} saved as ${inWords(given)}.`);
    forgetEdits();
    if (detour?.answer) {
      const restored = () => say(`${subject(card)} is ${inWords(detour.answer)} again.`);
      onUndo("answer", { ...about(asked), ...detour.answer }, restored);
    } else {
      onUndo("undo", about(asked), () => bringBack(asked, `${inWords(given)} was taken back.`));
    }
  });
}

export function putOff() {
  if (session.detour) return (session.detour.skip ?? endDetour)();
  const card = currentCard();
  attempt("put-off", about(card), ({ question }) => {
    if (question?.id === card.id) return say("There is no other row to ask now.");
    say(`${subject(card)} is put off. It comes back later, and is in the history.`);
    onUndo("poll", {}, () => bringBack(card, `${subject(card)} is back.`));
  });
}

export const endDetour = () => session.detour && takeDetour(null);

/** Show any row, or the comparison with the id `pair`, to answer it or to correct its answer. */
export async function visit({ row, pair }) {
  try {
    const { card, answer } = await call("card", { row, pair });
    const title = answer ? `Correcting the answer ${inWords(answer)}` : "Answering a row you chose";
    takeDetour({ card, answer, title });
  } catch (error) {
    warn("The row could not be opened.", error.message);
  }
}
