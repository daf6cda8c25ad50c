// The middle of the page: a row, a wait, or the finish.

import { endDetour, rowName } from "./answering.js";
import { button, byId, count, h, number, redraw } from "./dom.js";
import { downloads } from "./export.js";
import { attempt, currentCard, session } from "./session.js";
import { openTarget } from "./target.js";

const SHORT_TEXT = 280;
const FEW_FACTS = 12;

export function drawStage() {
  const { state, detour } = session;
  const [stage, card] = [byId("stage"), currentCard()];
  const isDone = state.progress.phase === "done";
  const shown = card ? `row-${card.row}` : isDone ? "finish" : "wait";
  const hadFocus = stage.contains(document.activeElement);

  redraw(stage, card ?? (isDone && state.progress), () =>
    card ? row(card) : isDone ? finish(state.progress) : wait(),
  );
  const isNew = stage.dataset.shown !== shown;
  stage.dataset.shown = shown;
  if (isNew) stage.scrollTop = 0;
  // With the focus here, arrows scroll the row, and Space cannot press the last button again.
  if (isNew || (hadFocus && !stage.contains(document.activeElement))) stage.focus();

  byId("detour").hidden = !detour;
  redraw(byId("detour"), detour?.title ?? "", () => [
    h("p", {}, detour?.title),
    button(["Back to the questions", h("kbd", {}, "Esc")], endDetour),
  ]);
  redraw(byId("notices"), state.notices, () => state.notices.length > 0 && notices(state.notices));
}

function row(card) {
  const [prose, facts, ignored] = ["prose", "fact", "ignored"].map((kind) =>
    card.fields.filter((field) => field.kind === kind),
  );
  const isBrief = prose.reduce((n, { text }) => n + text.length, 0) <= SHORT_TEXT;
  return h(
    "article.card",
    {},
    h("h2", {}, rowName(card)),
    card.note && h("p.note", { dir: "auto" }, card.note),
    h(
      "div.cells",
      {},
      prose.length > 0 && cells(isBrief ? "prose.brief" : "prose", prose),
      facts.length > 0 && cells(facts.length > FEW_FACTS ? "facts.dense" : "facts", facts),
    ),
    ignored.length > 0 &&
      h(
        "details",
        {},
        h("summary", {}, count(ignored.length, "unused column")),
        cells("facts", ignored),
      ),
  );
}

const cells = (style, fields) => h(`dl.${style}`, {}, fields.map(cell));

const cell = ({ name, text }) =>
  h(
    "div",
    {},
    h("dt", {}, h("bdi", {}, name)),
    text ? h("dd", { dir: "auto" }, text) : h("dd.empty", {}, "empty"),
  );

const wait = () =>
  h(
    "article.card.ending",
    {},
    h("h2", {}, "Others are holding the remaining rows"),
    h("p", {}, "The job is not done yet. If someone leaves a row unanswered, it will appear here."),
  );

function finish(progress) {
  const answers = count(progress.n_answers, "answer");
  const atLimit = !progress.is_met && progress.n_answers >= (progress.max_answers ?? Infinity);
  const carryOn = atLimit
    ? button("Carry on toward the target", () => attempt("finish-in", {}), ".link")
    : button("Set a stricter target", openTarget, ".link");
  return h(
    "article.card.ending",
    {},
    progress.is_met && h("img", { src: "icon.svg", alt: "", width: 56, height: 56 }),
    h("h2", {}, progress.is_met ? "Done. You can stop here." : "Finished, short of the target"),
    h("p.promise", {}, progress.standing),
    h(
      "p",
      {},
      `${answers} for ${number(progress.n_rows)} rows. The target was ${progress.target}.`,
    ),
    downloads(),
    carryOn,
  );
}

const notices = (lines) =>
  h(
    "div.banner",
    { role: "status" },
    h("p", {}, lines.join(" ")),
    button("Got it", () => attempt("dismiss", {})),
  );
