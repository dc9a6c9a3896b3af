// The panels beside the nodes: one node's pods, what waits, and the gangs that run.

import { h } from "../dom.js";
import { ago, counted, link, number, prose, sentence } from "../format.js";
import { colourOf, store } from "../node_store.js";
import { card, facts } from "./layout.js";
import { answered, notes, notice, pill } from "./messages.js";
import { shortName } from "./tile.js";

const MOST_GANGS = 40;

export function gangChip(title) {
  return h("span.gang", h("span.gpu.used", { class: colourOf(title) }), title);
}

export function nodePanel(node, details, close) {
  const pod = (each) =>
    h(
      "li",
      { key: each.pod },
      h(".line", h("span.name", each.pod), each.gpus > 0 && h("span.muted", counted(each.gpus, "GPU"))),
      h(
        ".line.muted",
        each.gang ? gangChip(each.gang) : (each.workload ?? "No controller"),
        each.state !== "Ready" && pill(each.state),
      ),
    );
  const content = ({ pods, labels, taints }) => [
    pods.length ? h("ul.rows", pods.map(pod)) : h("p.muted", "No pod runs here."),
    h(
      "details",
      h("summary", "Labels and taints"),
      h(
        "ul.plain",
        [...Object.entries(labels).map((pair) => pair.join("=")), ...taints].map((text) =>
          h("li", h("code", text)),
        ),
      ),
    ),
  ];
  return h(
    "section.card.node-panel",
    { key: "node", "aria-label": `Node ${node.name}` },
    h(".line", h("h2", node.name), h("button.button.small", { onclick: close }, "Close")),
    node.notes.length > 0 &&
      notice(node.states.includes("sick") ? "bad" : "warn", sentence(`State: ${node.notes.join("; ")}`)),
    facts([
      ["Model", node.model],
      ["Pool", node.pool],
    ]),
    answered(details, "Reading its pods…", content),
  );
}

export function waitingPanel(terms) {
  const { waiting, waitingProblem } = store;
  const matches = (row) => terms.every((term) => `${row.title} ${row.reason}`.toLowerCase().includes(term));
  const rows = waiting?.rows.filter(matches) ?? [];
  const nothing = waiting?.rows.length ? "Nothing that waits matches the search." : "No GPU pod waits.";
  return card(
    "Waiting",
    waitingProblem && notice("warn", waitingProblem),
    rows.length > 0 && h("ul.rows", rows.map(waitingRow)),
    !rows.length && !waitingProblem && h("p.muted", waiting ? nothing : "Working out why pods wait…"),
    waiting?.omitted > 0 &&
      h("p.muted", `${number(waiting.omitted)} more are not shown. reberth top --all lists each.`),
  );
}

export function assumptionsPanel() {
  const all = store.waiting?.notes ?? [];
  return (
    all.length > 0 &&
    card(null, h("details", h("summary", `${counted(all.length, "note")} on what was read`), notes(all)))
  );
}

function waitingRow(row) {
  const [namespace] = (row.pod ?? "").split("/");
  const title = row.job ? `Job ${namespace}/${row.job}` : row.title;
  const mayHelp = row.pod && ["Fragmented", "NodeResourcesFit"].includes(row.reason);
  const defrag = link("plan", {
    kind: "Defrag",
    goal: "pod",
    pod: row.job ? `${namespace}/Job/${row.job}` : row.pod,
  });
  return h(
    "li",
    { key: `${row.title} ${row.reason}` },
    h(".line", h("span.name", title), pill(row.reason, row.reason === "Fits" ? "good" : "warn")),
    h(
      "p.muted",
      counted(row.pods, "pod"),
      " · ",
      counted(row.gpus, "GPU"),
      row.since && [" · created ", ago(row.since)],
    ),
    h("p", prose(sentence(`${row.gang || row.pods === 1 ? "It" : "Each"} ${row.message}`))),
    row.outlook && h("details", h("summary", "Would moves help?"), h("p", prose(row.outlook))),
    (mayHelp || row.job) &&
      h(
        ".actions",
        mayHelp && h("a.button.small", { href: defrag, "aria-label": `Make room for ${title}` }, "Make room"),
        row.job &&
          h(
            "a.button.small",
            { href: link("job", { namespace, name: row.job }), "aria-label": `Transfer ${title}` },
            "Transfer",
          ),
      ),
  );
}

export function gangsPanel(terms, highlighted, highlight) {
  const gangs = store.gangs.filter(({ title }) => terms.every((term) => title.toLowerCase().includes(term)));
  const namesakes = Map.groupBy(gangs, ({ title }) => shortName(title));
  const qualifier = (title) => {
    const [kind, namespace] = title.split(/[ /]/);
    return namesakes.get(shortName(title)).length > 1 ? namespace : kind;
  };
  const row = ({ title, nodes, gpus }) =>
    h(
      "li",
      { key: title },
      h(
        "button.gang-row",
        {
          title,
          "aria-pressed": title === highlighted,
          onclick: () => highlight(title === highlighted ? null : title),
        },
        h("span.gpu.used", { class: colourOf(title) }),
        h("span.name", shortName(title), h("small", ` ${qualifier(title)}`)),
        h("span.muted", `${counted(nodes.size, "node")} · ${counted(gpus, "GPU")}`),
      ),
    );
  return (
    gangs.length > 0 &&
    card(
      "Gangs",
      h("ul.plain", gangs.slice(0, MOST_GANGS).map(row)),
      gangs.length > MOST_GANGS &&
        h("p.muted", `${number(gangs.length - MOST_GANGS)} smaller ones are found by the search.`),
    )
  );
}
