// The controls of forms. Each reads and writes one key of a plain object.

import { h } from "../dom.js";
import { session } from "../session.js";
import { icon } from "./icons.js";

/** Returns the controls for `values`. They call `changed` with the key that the user has changed. */
export function fieldsOf(values, changed = () => {}) {
  const set = (key, value) => {
    values[key] = value;
    changed(key);
  };
  const bound = (key) => ({
    name: key,
    value: values[key],
    oninput: (event) => set(key, event.target.value),
  });
  const typed = { autocomplete: "off", spellcheck: "false" };
  const labelled = (key, label, hint, control) =>
    h(".field", { key }, h("label", h("span", label), control), hint && h("small", hint));
  return {
    text: (key, label, { hint, ...props } = {}) =>
      labelled(key, label, hint, h("input", { type: "text", ...typed, ...props, ...bound(key) })),
    area: (key, label, { hint, ...props } = {}) =>
      labelled(key, label, hint, h("textarea", { rows: 3, ...typed, ...props, ...bound(key) })),
    choice: (key, label, options, { hint } = {}) =>
      labelled(
        key,
        label,
        hint,
        h(
          "select",
          bound(key),
          options.map(([value, text]) => h("option", { value }, text)),
        ),
      ),
    check: (key, label, { hint } = {}) => {
      const onchange = (event) => set(key, event.target.checked);
      const box = h("input", { type: "checkbox", name: key, checked: Boolean(values[key]), onchange });
      return h(".field.check", { key }, h("label", box, h("span", label)), hint && h("small", hint));
    },
  };
}

export function searchBox(label, value, changed) {
  const oninput = (event) => changed(event.target.value);
  const input = h("input", { type: "search", "aria-label": label, placeholder: label, value, oninput });
  return h(".search", icon("search"), input, h("kbd", { "aria-hidden": true }, "/"));
}

/** Takes a namespace by name, since a user may have one and no right to list them. */
export function namespaceBox(value, placeholder, changed) {
  const oninput = (event) => changed(event.target.value.trim());
  return h(
    "label.inline",
    "Namespace",
    h("input", { type: "text", list: "namespaces", autocomplete: "off", value, placeholder, oninput }),
    h(
      "datalist",
      { id: "namespaces" },
      session.namespaces.map((name) => h("option", { value: name })),
    ),
  );
}

/** Draws a button that stays reachable by keyboard while there is an `obstacle`, and then does nothing. */
export function action(label, onclick, { obstacle, look } = {}) {
  const title = typeof obstacle === "string" ? obstacle : null;
  const props = { type: "button", class: look, title, "aria-disabled": obstacle ? true : null };
  return h("button.button", { ...props, onclick: obstacle ? null : onclick }, label);
}
