// Downloading the labelled file and the report.

import { download } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, fill, h } from "./dom.js";
import { session } from "./session.js";

const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", parquet: "Parquet", ris: "RIS" };

export function downloads() {
  const status = h("p.muted", { role: "status" });
  const save = (kind) => async () => {
    fill(status, "Preparing the file…");
    try {
      await download(kind);
      fill(status, "Downloaded.");
    } catch (error) {
      fill(status, h("strong.danger", {}, error.message));
    }
  };
  const offer = (title, text, buttons) =>
    h("section", {}, h("h3", {}, title), h("p.muted", {}, text), h("div.actions", {}, buttons));
  return h(
    "div.downloads",
    {},
    offer(
      "The labelled file",
      "Every row, with its label and where that came from.",
      session.state.downloads.map(
        (kind, i) => FORMATS[kind] && button(FORMATS[kind], save(kind), i ? "" : ".primary"),
      ),
    ),
    offer(
      "The report",
      "The promise and its evidence, for a reviewer.",
      button("Report", save("report")),
    ),
    status,
  );
}

export function openExport() {
  const { standing, is_met, goal, is_exact, figure, abstains } = session.state.progress;
  const isShort = !is_met && !abstains && !(is_exact && !figure);
  const caveat = isShort && `T${goal.slice(1)} has not been met yet. `;
  openDialog("Export", [h("p", {}, caveat, standing), downloads()]);
}
