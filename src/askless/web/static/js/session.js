// This tab's view of the job, and the one way to change it.

import { call, leave } from "./api.js";
import { byId } from "./dom.js";
import { calm, say, warn } from "./messages.js";

const POLL_MS = 2000;
// Nobody reads a row this fast, so an earlier key press was meant for the row before.
const GLANCE_MS = 150;
// A row that arrives unasked takes longer to notice.
const SURPRISE_MS = 1000;

export const session = {
  /** The server's last word: the question, the classes and the progress. */
  state: null,
  /** A row on show in place of the question: {card, title, answer?, submit?, skip?}. */
  detour: null,
};

let render;
let nChanges = 0;
let isSaving = false;
let hasFailed = false;
let seenAt = Infinity;
let glance;

export const currentCard = () => session.detour?.card ?? session.state?.question ?? null;

/** Tell whether a key press or click came after the person could see what is on show. */
export const isInformed = (event) => !isSaving && event.timeStamp >= seenAt;

/** Draw the page, and hold answers back until it has been on screen for a moment. */
function present(pause = GLANCE_MS) {
  render();
  seenAt = Infinity;
  byId("bar").ariaBusy = "true";
  const mine = (glance = Symbol());
  const ready = () => {
    if (glance !== mine) return;
    seenAt = performance.now();
    byId("bar").ariaBusy = String(isSaving);
  };
  requestAnimationFrame(() => setTimeout(ready, pause));
}

export function takeDetour(detour) {
  session.detour = detour;
  present();
}

/** Save a change and show what follows. `then` sees the reply before anything is drawn. */
export async function change(name, fields, then = () => {}) {
  if (isSaving) throw new Error("The last change is still being saved.");
  nChanges += 1;
  isSaving = true;
  byId("bar").ariaBusy = "true";
  try {
    session.state = await call(name, fields);
    hasFailed = false;
    calm();
    then(session.state);
  } finally {
    isSaving = false;
    present();
  }
}

/** Like `change`, but a failure is shown beside the row, which stays, with a way to try again. */
export async function attempt(name, fields, then) {
  try {
    await change(name, fields, then);
  } catch (error) {
    hasFailed = true;
    say("");
    warn("Not saved.", error.message, () => isSaving || attempt(name, fields, then));
  }
}

/** Renew this tab's hold, and learn what the model and other people have done. */
async function poll() {
  const before = nChanges;
  const isStale = () => isSaving || hasFailed || nChanges !== before;
  try {
    const state = isSaving ? null : await call("poll");
    if (state && !isStale()) {
      calm();
      update(state);
    }
  } catch (error) {
    if (!isStale()) warn("No connection.", error.message);
  }
  setTimeout(poll, POLL_MS);
}

function update(state) {
  const [old, card] = [session.state, currentCard()];
  session.state = state;
  if (!old) return present();
  const isNewRow = currentCard()?.id !== card?.id || currentCard()?.seen !== card?.seen;
  const keysMoved = old.classes.some(({ name }, i) => state.classes[i]?.name !== name);
  if (!isNewRow && !keysMoved) return render();
  if (keysMoved) say("Someone has edited the classes. Check their keys.");
  else if (card && currentCard()) say("Someone else has taken that row. Here is another.");
  present(SURPRISE_MS);
}

export function start(draw) {
  render = draw;
  addEventListener("pagehide", leave);
  poll();
}
