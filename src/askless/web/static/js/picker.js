// Finding a class by typing, or adding one.

import { answer } from "./answering.js";
import { call } from "./api.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { fill, h, quoted } from "./dom.js";
import { currentCard, session } from "./session.js";

const MAX_OPTIONS = 200;

const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/** How well a class fits what was typed: 0 is best, and -1 is not at all. */
function rank({ name, definition }, typed) {
  const [folded, words] = [fold(name), typed.split(" ")];
  return [
    folded === typed,
    folded.startsWith(typed),
    words.every((word) => ` ${folded}`.includes(` ${word}`)),
    words.every((word) => folded.includes(word)),
    words.every((word) => ` ${folded} ${fold(definition)}`.includes(` ${word}`)),
  ].indexOf(true);
}

function optionsFor(typed) {
  const matches = session.state.classes
    .map((entry) => ({ ...entry, rank: rank(entry, fold(typed)) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || b.n_answers - a.n_answers)
    .slice(0, MAX_OPTIONS);
  const options = matches.map(({ name, definition }) => ({
    text: name,
    hint: definition,
    label: name,
  }));
  if (!typed || matches.some(({ name }) => name === typed)) return options;
  return [...options, { text: `Add ${quoted(typed)} as a new class`, label: typed, is_new: true }];
}

export function openPicker(typed = "") {
  const card = currentCard();
  const list = h("ul.options", { id: "options", role: "listbox", "aria-label": "Classes" });
  const input = h("input", {
    role: "combobox",
    "aria-controls": "options",
    "aria-expanded": "true",
    "aria-label": "Class",
    placeholder: "Type a few letters, or a new name",
    autocomplete: "off",
    autocapitalize: "off",
    autofocus: true,
    dir: "auto",
    oninput: () => offer(optionsFor(input.value.trim())),
    onkeydown: steer,
  });
  let options, active;

  function offer(offered) {
    options = offered;
    const item = (option, i) =>
      h(
        option.is_new ? "li.new" : "li",
        { id: `option-${i}`, role: "option", onclick: () => choose(option) },
        h("bdi", {}, option.text),
        option.hint && h("bdi.muted", {}, option.hint),
      );
    fill(list, options.map(item));
    activate(0);
  }

  function activate(place) {
    active = (place + options.length) % options.length;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === active)));
    list.children[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", `option-${active}`);
  }

  function steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (step) activate(active + step);
    else if (options.length && !event.repeat) choose(options[active]);
  }

  const choose = ({ label, is_new, isMeant }) =>
    trying(async () => {
      if (is_new && !isMeant) {
        const { same, near } = await call("spell", { typed: label });
        if (same === null && near !== null) {
          return offer([
            { text: near, hint: "Did you mean this class?", label: near },
            { text: `No, add ${quoted(label)}`, label, is_new, isMeant: true },
          ]);
        }
        label = same ?? label;
      }
      if (!input.isConnected) return;
      closeDialog();
      answer({ label, is_new }, card);
    });

  openDialog("Which class?", [input, list], ".picker");
  input.value = typed;
  offer(optionsFor(typed));
}
