// What each target would cost, what would help when that is a lot, and changing course.

import { merge } from "./classes.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { button, count, field, form, h, quoted } from "./dom.js";
import { say } from "./messages.js";
import { startRepeat } from "./repeat.js";
import { openSearch } from "./search.js";
import { change, session } from "./session.js";

/** Save a change. One that would end the audit comes back unsaved, with a `warning`. */
const save = (action, fields, news) =>
  trying(async () => {
    await change(action, fields);
    const { warning } = session.state;
    if (warning) return confirm(warning, () => save(action, { ...fields, confirmed: true }, news));
    closeDialog();
    say(news());
  });

const confirm = (warning, proceed) =>
  openDialog("Start the audit again?", [
    h("p", {}, warning),
    h(
      "div.actions",
      {},
      h("button", { type: "button", autofocus: true, onclick: closeDialog }, "Keep the audit"),
      button("Change the target", proceed, ".danger"),
    ),
  ]);

function aim() {
  const { target, goal, sought, abstains } = session.state.progress;
  if (abstains) return "The labels that cannot be certified will be left unsure.";
  return target && !sought.length ? `The target is now ${target}.` : `Now aiming at ${goal}.`;
}

const retarget = (fields) => save("retarget", fields, aim);

const finishIn = (n) =>
  save("finish-in", { n }, () =>
    n ? `Finishing within ${count(n, "answer")}.` : "No limit is set.",
  );

export function forecasts({ forecasts, target, sought }) {
  const line = ([share, left]) =>
    h(
      "button",
      {
        type: "button",
        "aria-pressed": String(share === target),
        title: `Make ${share} the target`,
        onclick: () => retarget({ share }),
      },
      h("span", {}, share, share === target && h("small", {}, "your target")),
      h("span", {}, left ? `≈ ${left}` : "met"),
    );
  return h(
    "div.forecasts",
    {},
    forecasts.length > 0
      ? [
          h("p", {}, h("span", {}, "Wrong at most"), h("span", {}, "Answers left")),
          forecasts.map(line),
        ]
      : target && h("p", {}, `Target: at most ${target} wrong`),
    sought.map(([name, share]) => h("p", {}, `Target: find ${share} of ${quoted(name)}`)),
  );
}

export function advice({ advice, confused, is_searching, is_exact, sought }) {
  if (!advice.length) return null;
  const needsExamples = is_searching || sought.length > 0;
  const remedies = needsExamples
    ? button("Search the rows", openSearch)
    : [
        !is_exact && button("Blind repeat", startRepeat),
        confused && button("Merge them", () => merge(...confused)),
      ];
  return h(
    "div.advice",
    {},
    advice.map((line) => h("p", {}, line)),
    h("div.actions", {}, remedies),
  );
}

const percentBox = (share) =>
  h("input", { value: share?.replace("%", ""), inputmode: "decimal", required: true });

const shareIn = ({ value }) => `${value.replace("%", "").trim()}%`;

const setting = (verb, onsubmit, ...controls) =>
  form(onsubmit, h("div.inline", {}, controls, h("button", {}, verb)));

function errorSetting({ target, confidence, abstains }) {
  const box = percentBox(target);
  const which = abstains ? "Percent of the delivered labels" : "Percent";
  return setting(
    "Set target",
    () => retarget({ share: shareIn(box) }),
    field(`${which} that may be wrong, with ${confidence} confidence`, box),
  );
}

function recallSetting({ sought, confidence }, [name, share]) {
  const box = percentBox(share);
  return setting(
    "Set recall",
    () => retarget({ recall: { ...Object.fromEntries(sought), [name]: shareIn(box) } }),
    field(`Percent of ${quoted(name)} to find, with ${confidence} confidence`, box),
  );
}

function newRecallSetting({ sought }) {
  const kept = Object.fromEntries(sought);
  const names = session.state.classes.map(({ name }) => name);
  const options = names.filter((name) => !Object.hasOwn(kept, name));
  const which = h(
    "select",
    {},
    options.map((name) => h("option", { value: name }, name)),
  );
  const box = percentBox("95");
  return (
    options.length > 0 &&
    setting(
      "Seek it",
      () => retarget({ recall: { ...kept, [which.value]: shareIn(box) } }),
      field("Find nearly all of a class", which),
      field("Percent to find", box),
    )
  );
}

function limitSetting({ abstains, target }) {
  const box = h("input", { type: "number", min: 1, required: true });
  const best = target ? "with the best bound" : "with the best recall";
  const outcome = abstains ? "certifying as many rows as" : best;
  return setting(
    "Set limit",
    () => finishIn(box.valueAsNumber),
    field(`Or finish in this many more answers, ${outcome} they allow`, box),
  );
}

/** The promises that this job does not make, and could. */
function otherPromises(progress, limitsError) {
  const { sought, abstains } = progress;
  const link = (label, fields) => button(label, () => retarget(fields), ".link");
  return h(
    "details.others",
    {},
    h("summary", {}, "Promise something else"),
    !limitsError && errorSetting(progress),
    !abstains && newRecallSetting(progress),
    sought.length > 0
      ? link("Drop the recall target", { recall: {} })
      : link(abstains ? "Label every row after all" : "Leave the doubtful rows unsure", {
          abstain: !abstains,
        }),
  );
}

export function openTarget() {
  const { progress } = session.state;
  const limitsError = progress.target !== null || !progress.sought.length;
  openDialog("Target", [
    advice(progress),
    progress.forecasts.length > 0 && forecasts({ ...progress, sought: [] }),
    progress.sought.map((each) => recallSetting(progress, each)),
    limitsError && errorSetting(progress),
    limitSetting(progress),
    !progress.is_exact && otherPromises(progress, limitsError),
    h(
      "div.actions",
      {},
      progress.max_answers && button("Lift the limit", () => finishIn(null), ".link"),
      (!progress.advice.length || progress.sought.length > 0) &&
        button("Check my consistency", startRepeat, ".link"),
    ),
  ]);
  const first = document.querySelector("dialog input");
  first.focus();
  first.select();
}
