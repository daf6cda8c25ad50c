// The middle of the page: a row, a wait, or the finish.

import { endDetour } from "./answering.js";
import { rowName } from "./comparing.js";
import { button, byId, count, h, number, quoted, redraw } from "./dom.js";
import { downloads } from "./export.js";
import { picture } from "./pictures.js";
import { attempt, currentCard, session } from "./session.js";
import { openTarget } from "./target.js";

const SHORT_TEXT = 280;
const FEW_FACTS = 12;

export function drawStage() {
  const { state, detour } = session;
  const [stage, card] = [byId("stage"), currentCard()];
  const isDone = state.progress.phase === "done";
  const shown = card ? nameOf(card) : isDone ? "finish" : "wait";
  const hadFocus = stage.contains(document.activeElement);

  redraw(stage, card ?? (isDone ? state.progress : state.hold_up), () =>
    card ? (card.other ? pair : row)(card) : isDone ? finish(state.progress) : wait(state.hold_up),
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
  const { is_exact, finding } = state.progress;
  const refutation = !is_exact && !isDone && finding;
  redraw(byId("notices"), [state.notices, refutation], () => [
    state.notices.length > 0 && notices(state.notices),
    refutation && refuted(refutation),
  ]);
}

const nameOf = ({ row, other }) => (other ? `pair-${row}-${other.row}` : `row-${row}`);

/** Two rows side by side, a column of the data to a line. */
function pair(card) {
  const value = (field) =>
    field.text
      ? h(`td.${field.kind}-cell`, { dir: "auto" }, field.image ? picture(field) : field.text)
      : h("td.empty", {}, "empty");
  const head = (letter, { row }, role) =>
    h("th", { scope: "col" }, h("strong", {}, letter), ` ${rowName({ row })}`, role);
  // Outside exact mode, B is one row for many questions in turn.
  const role = !session.state.progress.is_exact && ", the reference";
  const table = (isShown) =>
    h(
      "table.pair",
      {},
      h("thead", {}, h("tr", {}, h("td"), head("A", card), head("B", card.other, role))),
      h(
        "tbody",
        {},
        card.fields.map(
          (field, i) =>
            isShown(field) &&
            h(
              "tr",
              {},
              h("th", { scope: "row" }, h("bdi", {}, field.name)),
              value(field),
              value(card.other.fields[i]),
            ),
        ),
      ),
    );
  const isIgnored = ({ kind }) => kind === "ignored";
  return h(
    "article.card",
    {},
    h("h2.asking", {}, `Which row leans further toward ${quoted(card.toward)}?`),
    card.note && h("p.note", { dir: "auto" }, card.note),
    table((field) => !isIgnored(field)),
    unused(card.fields.filter(isIgnored).length, table(isIgnored)),
  );
}

const unused = (n, content) =>
  n > 0 && h("details", {}, h("summary", {}, count(n, "unused column")), content);

function row(card) {
  const [images, prose, facts, ignored] = ["image", "prose", "fact", "ignored"].map((kind) =>
    card.fields.filter((field) => field.kind === kind),
  );
  const isBrief = prose.reduce((n, { text }) => n + text.length, 0) <= SHORT_TEXT;
  return h(
    "article.card",
    {},
    h("h2", {}, rowName(card)),
    card.note && h("p.note", { dir: "auto" }, card.note),
    !card.fields.length && h("p.muted", {}, "The file has nothing else to show about this row."),
    images.length > 0 && h("div.pictures", {}, images.map(picture)),
    h(
      "div.cells",
      {},
      prose.length > 0 && cells(isBrief ? "prose.brief" : "prose", prose),
      facts.length > 0 && cells(facts.length > FEW_FACTS ? "facts.dense" : "facts", facts),
    ),
    ignored.length === card.fields.length
      ? cells("facts", ignored)
      : unused(ignored.length, cells("facts", ignored)),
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

function wait(holdUp) {
  const why = holdUp
    ? "Your answers are saved. The next question will appear by itself."
    : "The job is not done yet. If someone leaves a row unanswered, it will appear here.";
  const heading = holdUp ?? "Others are holding the remaining rows";
  return h("article.card.ending", {}, h("h2", {}, heading), h("p", {}, why));
}

function finish(progress) {
  const isUnchecked = progress.figure === null;
  const isWhole = progress.is_met || isUnchecked;
  const nAsked = progress.n_answers + progress.n_comparisons;
  const atLimit = !isWhole && nAsked >= (progress.max_answers ?? Infinity);
  const { n_abstained, n_comparisons } = progress;
  const done = n_abstained ? "Finished, with rows left unsure" : "Done. You can stop here.";
  const heading = isWhole ? done : "Finished, short of the target";
  const compared = n_comparisons ? ` and ${count(n_comparisons, "comparison")}` : "";
  const further = n_abstained ? "Answer more, to certify more" : "Set a stricter target";
  const carryOn = atLimit
    ? button("Carry on toward the target", () => attempt("finish-in", {}), ".link")
    : button(further, openTarget, ".link");
  return h(
    "article.card.ending",
    {},
    isWhole && h("img", { src: "icon.svg", alt: "", width: 56, height: 56 }),
    h("h2", {}, heading),
    h("p.promise", {}, progress.standing),
    !isUnchecked && progress.finding && h("p", {}, progress.finding),
    h(
      "p",
      {},
      `${count(progress.n_answers, "answer")}${compared} for ${number(progress.n_rows)} rows.`,
      !isUnchecked && ` The target was ${progress.goal.replace(/^the target of /, "")}.`,
    ),
    downloads(),
    !isUnchecked && carryOn,
  );
}

const refuted = (finding) =>
  h(
    "details.banner.refuted",
    { role: "status", open: true },
    h("summary", {}, "Exact mode has ended"),
    h("p", {}, finding, " If an answer was a slip, undo it or correct it in the history."),
  );

const notices = (lines) =>
  h(
    "div.banner",
    { role: "status" },
    h("p", {}, lines.join(" ")),
    button("Got it", () => attempt("dismiss", {})),
  );
