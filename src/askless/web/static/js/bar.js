// The answer bar: a button for each class, and the tools.

import { DIGITS, chooseAt, isCrowded, onceSeen } from "./commands.js";
import { VERDICTS } from "./comparing.js";
import { button, byId, h, number, redraw } from "./dom.js";
import { openPicker } from "./picker.js";
import { currentCard, session } from "./session.js";

export function drawBar() {
  const isPair = Boolean(currentCard()?.other);
  const classes = isPair
    ? Object.values(VERDICTS).map((name) => ({ name }))
    : session.state.classes.map(({ name, definition }) => ({ name, definition }));
  byId("bar").classList.toggle("comparing", isPair);
  byId("bar").hidden = !currentCard();
  const mustType = !isPair && (isCrowded() || !classes.length);
  const prompt = classes.length
    ? `Find this row’s class among ${number(classes.length)}`
    : "Name this row’s class";
  byId("choices").classList.toggle("many", !mustType && classes.length > DIGITS.length);
  redraw(byId("choices"), mustType ? prompt : classes, () =>
    mustType ? button(prompt, onceSeen(openPicker), ".primary") : classes.map(choice),
  );
}

const choice = ({ name, definition }, place) =>
  h(
    "button.choice",
    {
      type: "button",
      onclick: chooseAt(place),
      title: definition ? `${name}: ${definition}` : name,
      "aria-keyshortcuts": DIGITS[place],
    },
    DIGITS[place] && h("kbd", { "aria-hidden": "true" }, DIGITS[place]),
    h("span", {}, h("bdi.name", {}, name), definition && h("bdi.definition", {}, definition)),
  );
