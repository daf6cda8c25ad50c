// Every answer so far, and the rows put off.

import { openDialog } from "./dialog.js";
import { field, h } from "./dom.js";
import { listing } from "./listing.js";
import { session } from "./session.js";

export function openHistory() {
  const filters = [
    ["Everything", {}],
    ["Put off", { only: "put-off" }],
    ["Cannot tell", { only: "unsure" }],
    ["With a note", { only: "noted" }],
    ...session.state.classes
      .filter(({ n_answers }) => n_answers > 0)
      .map(({ name }) => [`Class: ${name}`, { label: name }]),
  ];
  const [list, load] = listing("history");
  const select = h(
    "select",
    { autofocus: true, onchange: () => load(filters[select.selectedIndex][1]) },
    filters.map(([name]) => h("option", {}, name)),
  );
  openDialog("History", [field("Show", select), list], ".tall");
  load({});
}
