// The panel that says where the job stands.

import { button, byId, count, h, number, redraw } from "./dom.js";
import { session } from "./session.js";
import { advice, forecasts, openTarget } from "./target.js";

const PHASES = { teaching: "Teaching", auditing: "Checking", done: "Done" };

export function drawProgress() {
  const { progress } = session.state;
  redraw(byId("progress"), progress, () => [
    h(
      "ol.phases",
      {},
      Object.entries(PHASES).map(([phase, name]) =>
        h("li", { "aria-current": phase === progress.phase && "step" }, name),
      ),
    ),
    figure(progress),
    h("p.standing", {}, progress.standing),
    meter(progress),
    forecasts(progress),
    advice(progress),
    progress.advice.length > 0 &&
      button("This may take long. See what helps", openTarget, ".nudge"),
  ]);
}

function figure({ figure, phase, is_met }) {
  if (!figure) return h("p.figure.early", {}, "No estimate yet");
  const tag =
    phase === "teaching"
      ? h("span.tag.caution", {}, "uncertified")
      : h("span.tag.sure", {}, is_met ? "certified" : "holds now");
  return h("p.figure", {}, h("strong", {}, figure), tag);
}

function meter({ n_answers, n_left, left, phase, max_answers }) {
  const rest = phase === "done" ? "none left" : left ? `about ${left} left` : "";
  const value = n_left === null ? 0 : n_answers / (n_answers + n_left || 1);
  return h(
    "div.meter",
    {},
    h("progress", { value, "aria-label": "Share of the answers given" }),
    h("p", {}, h("span", {}, count(n_answers, "answer")), h("span", {}, rest)),
    max_answers && h("p", {}, `Stops at ${number(max_answers)} answers`),
  );
}
