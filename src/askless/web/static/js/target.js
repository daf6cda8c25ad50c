// What each target would cost, what would help when that is a lot, and changing course.

import { merge } from "./classes.js";
import { closeDialog, openDialog, trying } from "./dialog.js";
import { button, count, field, form, h } from "./dom.js";
import { say } from "./messages.js";
import { startRepeat } from "./repeat.js";
import { openSearch } from "./search.js";
import { change, session } from "./session.js";

const save = (action, fields, news) =>
  trying(async () => {
    await change(action, fields);
    closeDialog();
    say(news());
  });

const retarget = (share) =>
  save("retarget", { share }, () => `The target is now ${session.state.progress.target}.`);

const finishIn = (n) =>
  save("finish-in", { n }, () =>
    n ? `Finishing within ${count(n, "answer")}.` : "No limit is set.",
  );

export function forecasts({ forecasts, target }) {
  const line = ([share, left]) =>
    h(
      "button",
      {
        type: "button",
        "aria-pressed": String(share === target),
        title: `Make ${share} the target`,
        onclick: () => retarget(share),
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
      : h("p", {}, `Target: at most ${target} wrong`),
  );
}

export function advice({ advice, confused, is_searching, is_exact }) {
  if (!advice.length) return null;
  const remedies = is_searching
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

export function openTarget() {
  const { progress } = session.state;
  const value = progress.target.replace("%", "");
  const share = h("input", { value, inputmode: "decimal", required: true, autofocus: true });
  const limit = h("input", { type: "number", min: 1, required: true });
  openDialog("Target", [
    advice(progress),
    forecasts(progress),
    form(
      () => retarget(`${share.value.replace("%", "").trim()}%`),
      h(
        "div.inline",
        {},
        field(`Percent that may be wrong, with ${progress.confidence} confidence`, share),
        h("button", {}, "Set target"),
      ),
    ),
    form(
      () => finishIn(limit.valueAsNumber),
      h(
        "div.inline",
        {},
        field("Or finish in this many more answers, with the best bound they allow", limit),
        h("button", {}, "Set limit"),
      ),
    ),
    h(
      "div.actions",
      {},
      progress.max_answers && button("Lift the limit", () => finishIn(null), ".link"),
      !progress.advice.length && button("Check my consistency", startRepeat, ".link"),
    ),
  ]);
  share.select();
}
