// The one dialog, in which the user confirms a change, and sees why it failed if it does.

import { h, redraw } from "../dom.js";
import { notice } from "./messages.js";

let open = null;
let opened = 0;

/** Asks before `run`. `body` draws the content, and `verb` names the button that goes ahead. */
export function confirm({ title, body, verb, run, danger = false }) {
  open = { id: ++opened, title, body, verb, run, danger, busy: false, error: null };
}

export function dismissDialog() {
  document.querySelector("dialog")?.close(); // which gives the focus back
  open = null;
}

async function submit(event) {
  event.preventDefault();
  const asked = open;
  if (asked.busy) return;
  Object.assign(asked, { busy: true, error: null });
  try {
    await asked.run();
    if (open === asked) dismissDialog();
  } catch (error) {
    Object.assign(asked, { busy: false, error: error.message });
  }
  redraw();
}

export function dialogView() {
  if (!open) return null;
  const created = (element) => element.showModal();
  // Escape closes it, and cannot always be prevented. A change that is under way has yet to show its outcome.
  const asked = open;
  const onclose = (event) => open === asked && (asked.busy ? event.target.showModal() : dismissDialog());
  return h(
    "dialog",
    { key: open.id, "aria-labelledby": "dialog-title", created, onclose },
    h(
      "form.stack",
      { onsubmit: submit },
      h("h2", { id: "dialog-title" }, open.title),
      h(".stack", open.body()),
      open.error && notice("bad", open.error),
      h(
        ".actions",
        h("button.button", { type: "button", disabled: open.busy, onclick: dismissDialog }, "Back"),
        h(
          "button.button",
          { class: open.danger ? "danger" : "primary", "aria-disabled": open.busy },
          open.verb,
        ),
      ),
    ),
  );
}
