// Headings, cards, tables and lists of facts.

import { h } from "../dom.js";
import { number } from "../format.js";

export function heading(title, text, ...actions) {
  return h(".heading", h("", h("h1", title), text && h("p", text)), h(".actions", actions));
}

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), content);
}

/** Draws a table. A column is its title and a function of the row; a title that starts with # is for numbers. */
export function table(label, columns, rows, { keyOf, omitted = 0 } = {}) {
  const shown = columns.filter(Boolean);
  const align = (title) => ({ class: title.startsWith("#") && "figure" });
  const head = shown.map(([title]) => h("th", { scope: "col", ...align(title) }, title.replace("#", "")));
  const row = (each) =>
    h(
      "tr",
      { key: keyOf?.(each) },
      shown.map(([title, cell]) => h("td", align(title), cell(each))),
    );
  return h(
    ".table",
    h("table", { "aria-label": label }, h("thead", h("tr", head)), h("tbody", rows.map(row))),
    omitted > 0 && h("p.omitted", `${number(omitted)} more are not shown.`),
  );
}

/** Draws pairs of a name and a value, but for those with no value. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("", { key: name }, h("dt", name), h("dd", value))),
  );
}

/** Draws a command with a button that copies it. */
export function command(text) {
  const copy = () => navigator.clipboard.writeText(text);
  return h(
    ".command",
    h("code", text),
    h("button.button.small", { onclick: copy, "aria-label": `Copy ${text}` }, "Copy"),
  );
}
