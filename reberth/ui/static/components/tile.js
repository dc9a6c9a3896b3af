// Draws one node: its name, its state, and a bar of its GPUs.

import { h } from "../dom.js";
import { counted, number, sum } from "../format.js";
import { GPU_STATES, colourOf } from "../node_store.js";

const MOST_CELLS = 16; // a node with more GPUs has its idle ones drawn as one block
const MEANINGS = {
  used: "Used",
  held: "Held for a pod that will move",
  free: "Free",
  closed: "Idle, on a closed node",
};

export const shortName = (gang) => gang.slice(gang.indexOf("/") + 1);

/** Returns the pixels that these nodes' tiles need. A cloud's names are long, and differ only at the end. */
export function tileWidth(nodes) {
  const longest = nodes.reduce((most, node) => Math.max(most, node.name.length), 0);
  return Math.min(Math.max(7 * longest + 70, 150), 440);
}

/** Draws a few nodes that cannot be chosen. */
export function tiles(nodes) {
  return h(
    ".tiles",
    { style: { "--tile": `${tileWidth(nodes)}px` } },
    nodes.map((node) => tile(node)),
  );
}

/** Draws a tile from `described`. With `gang`, all other pods are faint. */
export function tile(node, props = {}, gang = null) {
  const [state] = node.states;
  return h(
    ".tile",
    {
      key: node.name,
      role: "group",
      "aria-label": summary(node),
      ...props,
      class: [state, props.class].flat(),
    },
    h(
      ".tile-head",
      { title: [node.name, ...node.notes].join("\n") },
      h("span.name", node.name),
      h("span.count", { class: node.free > 0 && "has-free" }, node.total ? `${node.free} free` : "no GPU"),
    ),
    state && h("span.badge", { class: state }, node.states.join(" · ")),
    h(
      ".bar",
      { class: node.total > MOST_CELLS && "dense" },
      node.parts.map((part) => blocks(part, node.total, gang)),
    ),
  );
}

function blocks(part, total, highlighted) {
  const isCells = !part.pod && total <= MOST_CELLS;
  const size = isCells ? 1 : part.gpus;
  const what = part.state === "used" ? part.pod : MEANINGS[part.state];
  const props = {
    class: [
      part.state,
      part.gang && colourOf(part.gang),
      part.new && "new",
      highlighted && part.gang !== highlighted && "faint",
    ],
    style: { "--gpus": size },
    title: [what, part.gang, counted(part.gpus, "GPU")].filter(Boolean).join("\n"),
  };
  const label = part.state === "used" && part.pod && size / total > 0.2 && shortName(part.gang ?? part.pod);
  return Array.from({ length: part.gpus / size }, () => h("span.gpu", props, label && h("span", label)));
}

function summary(node) {
  const counts = GPU_STATES.filter((state) => node[state]).map((state) => `${node[state]} ${state}`);
  const gangs = new Set(node.parts.map((part) => part.gang).filter(Boolean));
  return [node.name, ...counts, ...node.states, ...gangs].join(", ");
}

export function legend(...more) {
  const keys = [
    ["used", "Pod"],
    ["used gang", "Gang"],
    ["held", "Held"],
    ["free", "Free"],
    ["closed", "Closed"],
    ...more,
  ];
  const key = ([look, label]) => h("li", { title: MEANINGS[look] }, h("span.gpu", { class: look }), label);
  return h("ul.legend", { "aria-label": "Legend" }, keys.map(key));
}

/** Returns how many GPUs of these nodes are in each state, and in all. */
export function totals(nodes) {
  return Object.fromEntries(
    [...GPU_STATES, "total"].map((state) => [state, sum(nodes, (node) => node[state])]),
  );
}

export function meter(counts) {
  const present = GPU_STATES.filter((state) => counts[state]);
  const label = present.map((state) => `${number(counts[state])} ${state}`).join(", ");
  const block = (state) => h("span", { class: state, style: { "--gpus": counts[state] } });
  return h(".meter", { role: "img", "aria-label": label || "No GPUs", title: label }, present.map(block));
}
