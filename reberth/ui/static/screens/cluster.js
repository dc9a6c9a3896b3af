// The Nodes screen: every node's GPUs by pool and model, what waits, and the choice of nodes to drain.

import { Query, get, path } from "../api.js";
import { searchBox } from "../components/fields.js";
import { heading } from "../components/layout.js";
import { empty, loading, notice } from "../components/messages.js";
import { NodeGrid } from "../components/node_grid.js";
import { assumptionsPanel, gangsPanel, nodePanel, waitingPanel } from "../components/side_panels.js";
import { legend, meter, totals } from "../components/tile.js";
import { h, redraw } from "../dom.js";
import { byName, counted, link, number } from "../format.js";
import { store, watchNodes } from "../node_store.js";

const LARGE = 300; // with more nodes, only those near the window are drawn
const FILTERS = {
  "GPU nodes": (node) => node.total > 0,
  "With free GPUs": (node) => node.free > 0,
  Sick: (node) => node.states.includes("sick"),
  Cordoned: (node) => node.states.includes("cordoned"),
  Fenced: (node) => node.states.includes("fenced"),
  "No GPU": (node) => node.total === 0,
};

const TONES = { Sick: "bad", Cordoned: "warn", Fenced: "warn" };

const { chosen } = store;
// This outlasts a visit to another screen.
const shown = { search: "", filter: "GPU nodes", gang: null, node: null };

export function clusterScreen(_, closed) {
  const nodes = watchNodes(closed, { waiting: true });
  const askDetails = async (signal) => shown.node && get(path`/node?name=${shown.node}`, signal);
  const details = new Query(closed, askDetails, 2000);
  const grids = new Map();
  let derived = {};
  for (const name of ["scroll", "resize"]) addEventListener(name, redraw, { signal: closed, passive: true });

  function visit(node) {
    if (shown.node === node.name) return;
    [shown.node, details.value] = [node.name, null];
    details.reload(100);
  }

  function choose(node) {
    if (!chosen.delete(node.name)) chosen.add(node.name);
    visit(node);
  }

  function group({ key, pool, model, members, counts }) {
    if (!grids.has(key)) grids.set(key, new NodeGrid(`nodes-${grids.size}`));
    const title = pool.slice(pool.indexOf("=") + 1) || (model ? "No pool" : "Nodes");
    const hasAll = members.every((node) => chosen.has(node.name));
    const chooseAll = () =>
      members.forEach((node) => (hasAll ? chosen.delete(node.name) : chosen.add(node.name)));
    const rollout = link("plan", { kind: "NodeRollout", selector: pool });
    return h(
      "section.card.group",
      { key },
      h(
        ".group-head",
        h("h2", { title: pool }, title),
        h(
          "span.muted",
          [model, counted(members.length, "node"), `${number(counts.free)} of ${number(counts.total)} free`]
            .filter(Boolean)
            .join(" · "),
        ),
        h(
          ".actions",
          h("button.button.small", { onclick: chooseAll }, hasAll ? "Choose none" : "Choose all"),
          pool &&
            h(
              "a.button.small",
              { href: rollout, title: `Plan a rollout of every node with ${pool}` },
              `Roll all ${number(derived.pools.get(pool).length)}…`,
            ),
        ),
      ),
      grids
        .get(key)
        .view(`Nodes of ${title}`, members, {
          chosen,
          gang: shown.gang,
          isLarge: derived.isLarge,
          choose,
          visit,
        }),
    );
  }

  function content() {
    if (nodes.error?.status === 403) {
      const jobs = h("a.button.primary", { href: link("jobs") }, "Show my Jobs");
      return h(
        ".card",
        empty(
          "You may not see the whole cluster",
          `${nodes.error.message} Your Jobs need no such role.`,
          jobs,
        ),
      );
    }
    if (!store.loaded)
      return nodes.error ? notice("bad", nodes.error.message) : loading("Listing nodes and pods…");
    if (!store.gangs.some((gang) => gang.title === shown.gang)) shown.gang = null;
    const inputs = `${store.revision} ${shown.filter} ${shown.gang} ${shown.search}`;
    if (derived.inputs !== inputs) derived = { inputs, ...derive() };
    const node = store.byName.get(shown.node);
    return [
      figures(derived),
      h(
        ".toolbar",
        searchBox("Search nodes, pods and gangs", shown.search, (text) => (shown.search = text)),
        h(".chips", { role: "group", "aria-label": "Show only" }, derived.filters.map(filterChip)),
        legend(),
      ),
      h(
        ".with-aside",
        h(".stack", derived.groups.map(group), !derived.groups.length && nothingShown(), choiceBar()),
        h(
          "aside.stack",
          node && nodePanel(node, details, () => (shown.node = null)),
          assumptionsPanel(),
          waitingPanel(derived.terms),
          gangsPanel(derived.terms, shown.gang, (gang) => (shown.gang = gang)),
        ),
      ),
    ];
  }

  const defrag = h("a.button", { href: link("plan", { kind: "Defrag" }) }, "Plan a Defrag");
  const view = () => [
    heading("Nodes", "Choose nodes to see what draining them would do.", store.loaded && defrag),
    content(),
  ];
  return { title: "Nodes", view };
}

/** Works out all that takes a look at every node, so that scrolling does not. */
function derive() {
  for (const name of chosen) if (!store.byName.has(name)) chosen.delete(name);
  const terms = shown.search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = store.nodes.filter((node) => terms.every((term) => node.text.includes(term)));
  const isLarge = store.nodes.length > LARGE;
  // Among thousands of nodes, a gang's own are found only if the others are left out.
  const hasGang = (node) => !(isLarge && shown.gang) || node.parts.some((part) => part.gang === shown.gang);
  const members = found.filter(FILTERS[shown.filter]).filter(hasGang);
  const groups = [...Map.groupBy(members, (node) => `${node.pool} ${node.model}`)]
    .map(([key, own]) => ({ key, pool: own[0].pool, model: own[0].model, members: own, counts: totals(own) }))
    .sort((a, b) => b.counts.total - a.counts.total || byName(a.key, b.key));
  const filters = Object.entries(FILTERS).map(([label, test]) => [label, found.filter(test).length]);
  const withGpus = store.nodes.filter((node) => node.total);
  const whole = withGpus.filter((node) => node.free === node.total).length;
  const pools = Map.groupBy(store.nodes, (node) => node.pool);
  return { terms, groups, pools, filters, isLarge, whole, counts: totals(withGpus) };
}

function filterChip([label, count]) {
  const props = { key: label, "aria-pressed": label === shown.filter, onclick: () => (shown.filter = label) };
  const isWorthShowing = count > 0 || label === shown.filter || label !== "No GPU";
  return (
    isWorthShowing &&
    h("button.chip", props, label, h("span.tally", { class: count > 0 && TONES[label] }, number(count)))
  );
}

function figures({ counts, whole }) {
  const figure = (label, value, note, ...more) =>
    h(".card.stat", h("dt", label), h("dd", h("strong", value), h("span", note), more));
  const { waiting } = store;
  return h(
    "dl.stats",
    figure("GPUs used", number(counts.used), `of ${number(counts.total)}`, meter(counts)),
    figure("Free", number(counts.free), `with ${counted(whole, "whole node")}`),
    figure(
      "Held",
      number(counts.held),
      counts.closed ? `and ${number(counts.closed)} closed` : "for pods that move",
    ),
    figure(
      "GPUs waited for",
      waiting ? number(waiting.gpus) : "…",
      waiting && `by ${counted(waiting.pods, "pod")}`,
    ),
  );
}

function nothingShown() {
  if (!store.nodes.length)
    return h(".card", empty("The cluster has no nodes", "They show up here as they join."));
  if (!shown.search && shown.filter === "GPU nodes") {
    return h(
      ".card",
      empty("No node has GPUs", "They show up here once a device plugin or a DRA driver offers them."),
    );
  }
  const reset = () => Object.assign(shown, { search: "", filter: "GPU nodes", gang: null });
  return h(
    ".card",
    empty("No node matches", "Try other words.", h("button.button", { onclick: reset }, "Show all nodes")),
  );
}

function choiceBar() {
  const drain = link("plan", { kind: "NodeDrain", nodes: [...chosen].join(" ") });
  return (
    chosen.size > 0 &&
    h(
      ".choice-bar",
      { key: "chosen", role: "region", "aria-label": "Chosen nodes" },
      h(
        "span",
        { role: "status" },
        h("strong", `${counted(chosen.size, "node")} chosen`),
        " ",
        [...chosen].slice(0, 8).join(", "),
      ),
      h("button.button", { onclick: () => chosen.clear() }, "Clear"),
      h("a.button.primary", { href: drain }, "Plan a drain"),
    )
  );
}
