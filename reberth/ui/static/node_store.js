// Keeps every node's tile. The server sends only those that have changed.

import { Query, get, path } from "./api.js";
import { byName, sum } from "./format.js";

export const GPU_STATES = ["used", "held", "free", "closed"];
const COLOURS = 8;

export const store = {
  revision: 0,
  byName: new Map(),
  nodes: [],
  gangs: [],
  waiting: null,
  loaded: false,
  chosen: new Set(),
};

const colours = new Map();
let names = [];

/** Keeps the store current until `closed` fires. What waits costs the API server reads, so it is optional. */
export function watchNodes(closed, { waiting = false } = {}) {
  return new Query(
    closed,
    async (signal) => take(await get(path`/cluster?since=${store.revision}&waiting=${waiting}`, signal)),
    1000,
  );
}

/** Returns the class with a gang's colour. It lasts as long as the page, through the gang's restarts. */
export function colourOf(gang) {
  if (!colours.has(gang)) colours.set(gang, colours.size % COLOURS);
  return `colour-${colours.get(gang)}`;
}

/** Adds a tile's totals, and the text that a search looks at. */
export function described(tile) {
  const count = (state) => sum(tile.parts, (part) => (part.state === state ? part.gpus : 0));
  const counts = Object.fromEntries(GPU_STATES.map((state) => [state, count(state)]));
  const running = tile.parts.flatMap((part) => [part.pod ?? "", part.gang ?? ""]);
  const text = [tile.name, tile.pool, tile.model, ...tile.states, ...running].join(" ").toLowerCase();
  return { ...tile, ...counts, total: sum(tile.parts, (part) => part.gpus), text };
}

function take(changes) {
  if (changes.loading) return;
  Object.assign(store, { waiting: changes.waiting, waitingProblem: changes.waitingProblem, loaded: true });
  if (changes.revision === store.revision) return;
  if (changes.whole) store.byName.clear();
  for (const tile of changes.nodes) store.byName.set(tile.name, described(tile));
  if (changes.whole || names.length !== store.byName.size) names = [...store.byName.keys()].sort(byName);
  store.nodes = names.map((name) => store.byName.get(name));
  store.gangs = gangsOn(store.nodes);
  store.revision = changes.revision;
}

/** Returns the running gangs, the largest first, which is also the order in which they get colours. */
function gangsOn(nodes) {
  const gangs = new Map();
  for (const node of nodes) {
    for (const { gang: title, gpus } of node.parts.filter((part) => part.gang)) {
      if (!gangs.has(title)) gangs.set(title, { title, gpus: 0, nodes: new Set() });
      gangs.get(title).gpus += gpus;
      gangs.get(title).nodes.add(node.name);
    }
  }
  const sorted = [...gangs.values()].sort((a, b) => b.gpus - a.gpus || byName(a.title, b.title));
  for (const gang of sorted) colourOf(gang.title);
  return sorted;
}
