// Adding, defining, renaming, merging and removing classes.

import { onUndoEdit, undo } from "./answering.js";
import { call } from "./api.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { button, count, field, form, h, quoted } from "./dom.js";
import { say } from "./messages.js";
import { change, session } from "./session.js";

const named = (name) => session.state.classes.find((entry) => entry.name === name);
const answersOf = (name) => count(named(name)?.n_answers ?? 0, "answer");
const textBox = (value = "", attributes = {}) => h("input", { value, dir: "auto", ...attributes });
const inline = (onsubmit, ...controls) =>
  form(() => trying(onsubmit), h("div.inline", {}, controls));

export const openClasses = () => showAll();

function showAll(news) {
  const [name, definition] = [textBox("", { required: true, autofocus: true }), textBox()];
  const takeBack = () => {
    closeDialog();
    undo();
  };
  openDialog("Classes", [
    news && h("div.banner", { role: "status" }, h("p", {}, news), button("Undo", takeBack)),
    inline(
      () => add(name.value.trim(), definition.value),
      field("New class", name),
      field("Definition", definition),
      h("button.primary", {}, "Add"),
    ),
    h("ul.classes", {}, session.state.classes.map(line)),
  ]);
}

const line = ({ name, definition }) =>
  h(
    "li",
    {},
    h("span", {}, h("bdi.name", {}, name), h("bdi.muted", {}, definition)),
    h("span.muted", {}, answersOf(name)),
    h(
      "button",
      { type: "button", "aria-label": `Edit ${name}`, onclick: () => edit(name) },
      "Edit",
    ),
  );

async function save(action, fields, news) {
  await change(action, fields, onUndoEdit);
  say(news);
  showAll(news);
}

function confirm(title, consequence, verb, proceed) {
  const cancel = h("button", { type: "button", autofocus: true, onclick: openClasses }, "Cancel");
  openDialog(title, [
    h("p", {}, consequence, " You can undo this until the next answer."),
    h(
      "div.actions",
      {},
      cancel,
      button(verb, () => trying(proceed), ".primary"),
    ),
  ]);
}

async function add(name, definition) {
  const { same, near } = await call("spell", { typed: name });
  if (same !== null) throw new Error(`That is already the class ${quoted(same)}.`);
  const proceed = () => save("define", { name, definition }, `Added ${quoted(name)}.`);
  if (near === null) return proceed();
  confirm(`Add ${quoted(name)}?`, `It looks like ${quoted(near)}, which exists.`, "Add", proceed);
}

async function rename(name, typed) {
  if (typed === name) return showAll();
  const { same } = await call("spell", { typed });
  if (same !== null && same !== name) return merge(name, same);
  confirm(
    `Rename ${quoted(name)}?`,
    `${answersOf(name)} will read ${quoted(typed)}.`,
    "Rename",
    () => save("rename", { name, new: typed }, `Renamed ${quoted(name)} to ${quoted(typed)}.`),
  );
}

function endsAudit(...names) {
  const { phase, abstains, sought } = session.state.progress;
  return phase !== "teaching" && (abstains || sought.some(([name]) => names.includes(name)));
}

export const merge = (name, into) =>
  confirm(
    `Merge ${quoted(name)} into ${quoted(into)}?`,
    `${answersOf(name)} will become ${quoted(into)}, which has ${answersOf(into)}.` +
      (endsAudit(name, into) ? " The audit then starts again from nothing." : ""),
    "Merge",
    () => save("rename", { name, new: into }, `Merged ${quoted(name)} into ${quoted(into)}.`),
  );

const remove = (name) =>
  confirm(
    `Remove ${quoted(name)}?`,
    `${answersOf(name)} will be asked again. If checking has begun, it starts afresh.`,
    "Remove",
    () => save("remove", { name }, `Removed ${quoted(name)}.`),
  );

function edit(name) {
  const before = named(name).definition;
  const definition = textBox(before, { autofocus: true });
  const newName = textBox(name, { required: true });
  const others = session.state.classes.filter((entry) => entry.name !== name);
  const into = h(
    "select",
    {},
    others.map(({ name }) => h("option", { value: name }, name)),
  );
  const define = () =>
    definition.value.trim() === before
      ? showAll()
      : save("define", { name, definition: definition.value }, `Defined ${quoted(name)}.`);
  openDialog(`${quoted(name)}, with ${answersOf(name)}`, [
    inline(
      define,
      field("Definition, shown beside each question", definition),
      h("button", {}, "Save"),
    ),
    inline(
      () => rename(name, newName.value.trim()),
      field("Name", newName),
      h("button", {}, "Rename"),
    ),
    others.length > 0 &&
      inline(() => merge(name, into.value), field("Merge into", into), h("button", {}, "Merge")),
    h(
      "div.actions",
      {},
      button("Remove, to split it", () => remove(name), ".danger"),
      button("Back", openClasses),
    ),
  ]);
}
