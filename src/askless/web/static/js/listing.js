// A list of rows that the server gives a page at a time. Choosing one opens it for an answer.

import { visit } from "./answering.js";
import { call } from "./api.js";
import { rowName, verdictInWords } from "./comparing.js";
import { closeDialog, trying } from "./dialog.js";
import { button, count, fill, h } from "./dom.js";
import { thumbnail } from "./pictures.js";

const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Return the list's element, and a function that loads it from the lookup called `name`. */
export function listing(name) {
  const [summary, list, more] = [h("p.muted", { role: "status" }), h("ul.rows"), h("div")];
  let latest;

  const load = (fields, start = 0) =>
    trying(async () => {
      const mine = (latest = Symbol());
      const { total, items } = await call(name, { ...fields, start });
      if (latest !== mine) return;
      if (start === 0) fill(list);
      list.append(...items.map(item));
      if (start > 0) list.children[start]?.firstChild.focus();
      const n = list.children.length;
      fill(
        summary,
        total ? `${count(total, "row")}. Choose one to answer or correct it.` : "No rows.",
      );
      fill(more, n < total && button("Show more", () => load(fields, n)));
    });

  return [h("div.listing", {}, summary, list, more), load];
}

function tag({ answer, is_put_off }) {
  if (answer?.unsure) return h("span.tag", {}, "cannot tell");
  if (answer?.verdict) return h("span.tag.sure", {}, verdictInWords(answer.verdict));
  if (answer) return h("bdi.tag.sure", {}, answer.label);
  return is_put_off && h("span.tag.caution", {}, "put off");
}

function item(entry) {
  const open = async () => {
    await visit(entry);
    closeDialog();
  };
  const details = [rowName(entry), entry.who, entry.at && when.format(new Date(entry.at))];
  return h(
    "li",
    {},
    button(
      [
        entry.images.length > 0 && h("span.thumbnails", {}, entry.images.map(thumbnail)),
        h(entry.other ? "span.preview.two" : "span.preview", { dir: "auto" }, entry.preview),
        tag(entry),
        h("span.muted", {}, details.filter(Boolean).join(" · ")),
        entry.again && h("span.note", {}, "The second time: ", h("bdi", {}, entry.again)),
        entry.note && h("span.note", { dir: "auto" }, entry.note),
      ],
      open,
    ),
  );
}
