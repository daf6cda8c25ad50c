// The answer bar: a button for each class, and the tools.

import { DIGITS, chooseAt } from "./commands.js";
import { VERDICTS } from "./comparing.js";
import { button, byId, h, redraw } from "./dom.js";
import { openPicker } from "./picker.js";
import { currentCard, session } from "./session.js";

export function drawBar() {
  const isPair = Boolean(currentCard()?.other);
  const classes = isPair
    ? Object.values(VERDICTS).map((name) => ({ name }))
    : session.state.classes.map(({ name, definition }) => ({ name, definition }));
  byId("bar").classList.toggle("comparing", isPair);
  byId("bar").hidden = !currentCard();
  byId("choices").classList.toggle("many", classes.length > DIGITS.length);
  redraw(byId("choices"), classes, () =>
    classes.length ? classes.map(choice) : button("Name this row’s class", openPicker, ".primary"),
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
