// From key presses to commands, on any keyboard layout.

import { endDetour } from "./answering.js";
import { DIGITS, MENU, TOOLS, chooseAt, compareAt } from "./commands.js";
import { session } from "./session.js";

const commands = new Map([
  ...[...TOOLS, ...MENU].map(({ key, run }) => [key, run]),
  ...DIGITS.map((digit, place) => [digit, chooseAt(place)]),
  ...["a", "b", "="].map((key, place) => [key, compareAt(place)]),
  ["escape", endDetour],
]);

function nameOf({ key, code }) {
  if (key === " ") return "Space";
  // The character comes first: on a German keyboard, "/" is on the 7.
  if (commands.has(key.toLowerCase())) return key.toLowerCase();
  // A French keyboard needs Shift for digits, and an Arabic one has no Latin letters.
  if (code.startsWith("Digit")) return code.slice(5);
  return code.startsWith("Key") && key > "\x7f" ? code.slice(3).toLowerCase() : key.toLowerCase();
}

function commandFor(event) {
  const name = nameOf(event);
  if (event.ctrlKey || event.metaKey) {
    return name === "z" && !event.shiftKey && !event.altKey ? commands.get("u") : null;
  }
  const pressesControl = name === "Space" && event.target.closest("button, summary");
  return event.altKey || pressesControl ? null : commands.get(name);
}

export function onKey(event) {
  // A held Enter would press whichever button has the focus, again and again.
  if (event.repeat && event.key === "Enter" && event.target.closest("button")) {
    return event.preventDefault();
  }
  if (!session.state || event.isComposing || document.querySelector("dialog[open]")) return;
  const run = commandFor(event);
  if (!run) return;
  event.preventDefault();
  if (!event.repeat) run(event);
}
