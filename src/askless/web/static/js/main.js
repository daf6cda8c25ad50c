import { drawBar } from "./bar.js";
import { MENU, TOOLS, keyed } from "./commands.js";
import { byId, fill } from "./dom.js";
import { onKey } from "./keys.js";
import { drawProgress } from "./progress.js";
import { session, start } from "./session.js";
import { drawStage } from "./stage.js";

addEventListener("keydown", onKey);
// A click must not leave the focus on a class, or Space would answer where it should put off.
byId("bar").addEventListener("mousedown", (event) => event.preventDefault());
fill(byId("tools"), TOOLS.map(keyed));

start(() => {
  const { file, progress } = session.state;
  if (!byId("menu").hasChildNodes()) fill(byId("menu"), MENU.map(keyed));
  document.title = `${progress.phase === "done" ? "Done: " : ""}${file} · askless`;
  fill(byId("file"), file);
  drawBar();
  drawStage();
  drawProgress();
});
