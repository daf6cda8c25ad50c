// The panel that says where the job stands.

import { button, byId, count, h, number, redraw } from "./dom.js";
import { session } from "./session.js";
import { advice, forecasts, openTarget } from "./target.js";

function firstPhase({ is_exact, has_predictions, sought, abstains }) {
  if (is_exact) return { proving: "Proving" };
  if (sought.length) return { teaching: "Finding" };
  return { teaching: has_predictions && !abstains ? "Correcting" : "Teaching" };
}

const phases = (progress) => ({
  ...firstPhase(progress),
  auditing: "Checking",
  done: "Done",
});

export function drawProgress() {
  const { progress } = session.state;
  redraw(byId("progress"), progress, () => [
    h(
      "ol.phases",
      {},
      Object.entries(phases(progress)).map(([phase, name]) =>
        h("li", { "aria-current": phase === progress.phase && "step" }, name),
      ),
    ),
    figure(progress),
    h("p.standing", {}, progress.standing),
    progress.interval && h("p.aside", {}, progress.interval),
    meter(progress),
    progress.price && h("p.aside", {}, progress.price),
    !(progress.is_exact && progress.figure === null) && forecasts(progress),
    advice(progress),
    progress.advice.length > 0 &&
      button("This may take long. See what helps", openTarget, ".nudge"),
  ]);
}

function figure({ figure, unit, phase, is_met, is_exact }) {
  if (!figure) return h("p.figure.early", {}, is_exact ? "Exact mode" : "No estimate yet");
  const tag =
    phase === "teaching"
      ? !unit && h("span.tag.caution", {}, "uncertified")
      : h("span.tag.sure", {}, is_met ? "certified" : "holds now");
  return h("p.figure", {}, h("strong", {}, figure), unit && h("span", {}, unit), tag);
}

function meter(progress) {
  const { n_left, left, phase, max_answers } = progress;
  const nDone = progress.n_answers + progress.n_comparisons;
  const rest = phase === "done" ? "none left" : left ? `about ${left} left` : "";
  const value = n_left === null ? 0 : nDone / (nDone + n_left || 1);
  return h(
    "div.meter",
    {},
    h("progress", { value, "aria-label": "Share of the answers given" }),
    h("p", {}, h("span", {}, count(nDone, "answer")), h("span", {}, rest)),
    max_answers && h("p", {}, `Stops at ${number(max_answers)} answers`),
  );
}
