// One modal dialog at a time. The browser traps the focus in it, and closes it on Escape.

import { byId, fill, h } from "./dom.js";

export function closeDialog() {
  const dialog = document.querySelector("dialog");
  dialog?.close();
  dialog?.remove();
  byId("stage").focus();
}

export function openDialog(title, content, style = "") {
  closeDialog();
  const dialog = h(
    `dialog${style}`,
    {
      "aria-labelledby": "dialog-title",
      onclose: () => dialog.isConnected && closeDialog(),
      onmousedown: ({ target }) => target === dialog && closeDialog(),
    },
    h(
      "header",
      {},
      h("h2", { id: "dialog-title" }, title),
      h("button.close", { type: "button", "aria-label": "Close", onclick: closeDialog }, "×"),
    ),
    h("p.banner.bad", { role: "alert" }),
    h("div.body", {}, content),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Run something that may fail, and show the failure in the dialog, which keeps what was typed. */
export async function trying(action) {
  const problem = () => document.querySelector("dialog > [role=alert]") ?? byId("status");
  try {
    fill(problem());
    await action();
  } catch (error) {
    fill(problem(), error.message);
  }
}
