// A group's tiles as a list to choose from. In a large cluster only the rows near the window are drawn.

import { h, redraw } from "../dom.js";
import { tile, tileWidth } from "./tile.js";

// These two agree with .tiles in nodes.css.
const HEIGHT = 62;
const GAP = 8;
const MARGIN = 250; // pixels beyond the window that are drawn too

export class NodeGrid {
  #element = null;
  #active = 0;
  #id;

  constructor(id) {
    this.#id = id;
  }

  /** `choose` toggles a node. `visit` says which one the keyboard is on. */
  view(label, nodes, { chosen, gang, isLarge, choose, visit }) {
    const box = this.#element?.isConnected ? this.#element.getBoundingClientRect() : null;
    const columns = Math.max(Math.floor(((box?.width ?? 900) + GAP) / (tileWidth(nodes) + GAP)), 1);
    const rows = Math.ceil(nodes.length / columns);
    const rowAt = (y) =>
      Math.min(Math.max(Math.floor((y - (box?.top ?? Infinity)) / (HEIGHT + GAP)), 0), rows);
    const [first, last] = isLarge ? [rowAt(-MARGIN), rowAt(innerHeight + MARGIN)] : [0, rows];
    this.#active = Math.min(this.#active, nodes.length - 1);
    const option = (node, offset) => {
      const place = first * columns + offset;
      const onclick = () => {
        this.#active = place;
        choose(node);
      };
      const props = {
        id: `${this.#id}-${place}`,
        role: "option",
        class: place === this.#active && "active",
        onclick,
      };
      const position = { "aria-posinset": place + 1, "aria-setsize": nodes.length };
      return tile(node, { ...props, ...position, "aria-selected": chosen.has(node.name) }, gang);
    };
    const props = {
      role: "listbox",
      tabindex: 0,
      "aria-label": label,
      "aria-multiselectable": true,
      "aria-activedescendant": `${this.#id}-${this.#active}`,
      style: {
        "grid-template-columns": `repeat(${columns}, minmax(0, 1fr))`,
        "padding-top": `${first * (HEIGHT + GAP)}px`,
        height: `${rows * (HEIGHT + GAP) - GAP}px`,
      },
      onkeydown: (event) => this.#onKey(event, nodes, columns, { choose, visit }),
      created: (element) => {
        this.#element = element;
        redraw(); // now it can be measured
      },
    };
    return h(".tiles", props, nodes.slice(first * columns, last * columns).map(option));
  }

  #onKey(event, nodes, columns, { choose, visit }) {
    const page = columns * Math.floor(innerHeight / (HEIGHT + GAP) / 2);
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -page,
      PageDown: page,
    };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === " " || event.key === "Enter") {
      choose(nodes[this.#active]);
    } else if (step) {
      this.#active = Math.min(Math.max(this.#active + step, 0), nodes.length - 1);
      visit(nodes[this.#active]);
    } else {
      return;
    }
    event.preventDefault();
    const top =
      this.#element.getBoundingClientRect().top + Math.floor(this.#active / columns) * (HEIGHT + GAP);
    scrollBy(0, Math.min(top - HEIGHT, 0) + Math.max(top + 2.5 * HEIGHT - innerHeight, 0));
  }
}
