// A note on the row on show.

import { about } from "./answering.js";
import { rowName } from "./comparing.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { form, h } from "./dom.js";
import { say } from "./messages.js";
import { change, currentCard, session } from "./session.js";

export function openNote() {
  const card = currentCard();
  if (card.id === null) return say("Answer this row first. Then it can take a note.");
  if (session.detour?.submit) return say("Notes are hidden during a blind repeat.");
  const input = h("input", {
    value: card.note,
    "aria-label": "Note",
    dir: "auto",
    autofocus: true,
  });
  const save = () =>
    trying(async () => {
      const text = input.value.trim();
      await change("note", { ...about(card), text }, () => (card.note = text));
      closeDialog();
      say("The note is saved.");
    });
  const controls = h("div.inline", {}, input, h("button.primary", {}, "Save"));
  openDialog(`Note on ${rowName(card).toLowerCase()}`, form(save, controls));
}
