// Everything that has a key. The bar, the menu, the help and the keyboard all read this list.

import { answer, putOff, undo } from "./answering.js";
import { openClasses } from "./classes.js";
import { VERDICTS } from "./comparing.js";
import { h } from "./dom.js";
import { openExport } from "./export.js";
import { openHelp } from "./help.js";
import { openHistory } from "./history.js";
import { openNote } from "./note.js";
import { openPicker } from "./picker.js";
import { openSearch } from "./search.js";
import { currentCard, isInformed, session } from "./session.js";
import { openTarget } from "./target.js";

/** Wrap an action on the row on show, so that it never reaches a row that has not been seen. */
export const onceSeen = (action) => (event) => currentCard() && isInformed(event) && action();

const command = (key, label, help, run) => ({ key, label, help, run });

export const TOOLS = [
  command(
    "/",
    "Find or add",
    "Find a class, or type a new one",
    onceSeen(() => currentCard().other || openPicker()),
  ),
  command("Space", "Put off", "Put the row off until later", onceSeen(putOff)),
  command(
    "x",
    "Cannot tell",
    "Leave the row without a label",
    onceSeen(() => answer({ unsure: true })),
  ),
  command("n", "Note", "Add a note to the row", onceSeen(openNote)),
  command("u", "Undo", "Undo, as Ctrl+Z does", (event) => isInformed(event) && undo()),
];

export const MENU = [
  command("h", "History", "Look back, and correct any answer", openHistory),
  command("c", "Classes", "Add, define, rename or merge classes", openClasses),
  command("s", "Search", "Search the rows for examples of a rare class", openSearch),
  command("t", "Target", "Change the target, or finish early", openTarget),
  command("e", "Export", "Download the labels or the report", openExport),
  command("?", "Help", "Show this help", () => openHelp([...TOOLS, ...MENU])),
];

/** The key of the class at each place. New classes come last, so no key changes its meaning. */
export const DIGITS = [..."1234567890"];

const MAX_BUTTONS = 200;

/** Tell whether the classes are too many for buttons and keys, so that they must be typed. */
export const isCrowded = () => session.state.classes.length > MAX_BUTTONS;

export const chooseAt = (place) =>
  onceSeen(() => {
    const [chosen, verdict] = [session.state.classes[place], Object.keys(VERDICTS)[place]];
    if (currentCard().other) return verdict && answer({ verdict });
    if (isCrowded()) return openPicker(DIGITS[place]); // The classes may well be numbers.
    if (chosen) answer({ label: chosen.name });
  });

/** Like `chooseAt`, for the keys that only a comparison has. */
export const compareAt = (place) => (event) => currentCard()?.other && chooseAt(place)(event);

export const keyed = ({ key, label, run }) =>
  h(
    "button",
    { type: "button", onclick: run, "aria-keyshortcuts": key },
    label,
    h("kbd", { "aria-hidden": "true" }, key),
  );
