// The parts of a status that a plan and a running operation share: moves, blockers, a rollout's steps.

import { h } from "../dom.js";
import { counted, link, prose, sentence } from "../format.js";
import { card, table } from "./layout.js";
import { notes, pill } from "./messages.js";
import { gangChip } from "./side_panels.js";

const MOST_ROWS = 300;
const MOST_NAMED = 6;
const WITHOUT_TARGET = { Evict: "evicted, with no room held", Wait: "left to end", Skip: "stays" };

function named(names) {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** Returns a gang's title from its name in a status, which is Kind/name. */
const gangTitle = (namespace, name) => name.replace("/", ` ${namespace}/`);

export function movesCard(title, moves = [], { withState = false } = {}) {
  const target = (move) => {
    const node = move.landedOn ?? move.targetNode;
    if (node && node !== move.sourceNode) return h("strong", node);
    if (move.action === "Evict" && !move.owner) return pill("Deleted for good", "bad");
    return h("span.muted", node ? "restarts in place" : (WITHOUT_TARGET[move.action] ?? "no replacement"));
  };
  const columns = [
    ["Pod", (move) => [`${move.namespace}/${move.pod}`, move.message && h("small", prose(move.message))]],
    [
      "Workload",
      (move) => (move.gang ? gangChip(gangTitle(move.namespace, move.gang)) : (move.workload ?? "None")),
    ],
    ["#GPUs", (move) => move.gpus ?? 0],
    ["From", (move) => h("span.whole", move.sourceNode)],
    ["To", (move) => h("span.whole", target(move))],
    moves.some((move) => move.wave) && ["#Wave", (move) => (move.wave ?? 0) + 1],
    withState && ["State", (move) => pill(move.state ?? "Planned")],
  ];
  const options = { keyOf: (move) => move.uid, omitted: moves.length - MOST_ROWS };
  return moves.length > 0 && card(title, table(title, columns, moves.slice(0, MOST_ROWS), options));
}

/** Draws the blockers, with like ones together. `waysOut` gives the buttons for a reason. */
export function blockersCard(title, blockers = [], waysOut = () => []) {
  const groups = [...Map.groupBy(blockers, (each) => `${each.reason} ${each.message}`).values()];
  const item = (group) => {
    const { reason, message } = group[0];
    const pods = group.filter((each) => each.pod).map((each) => `${each.namespace}/${each.pod}`);
    const subject = pods.length > 1 ? "Each " : pods.length ? "It " : "";
    return h(
      "li",
      h(".line.start", h("code.reason", reason), h("span.name", named(pods))),
      h("p", prose(sentence(subject + message))),
    );
  };
  // Each reason shows once at first, so that twenty blockers of one do not hide the only one of another.
  const byReason = [...Map.groupBy(groups, (group) => group[0].reason)].map(([reason, [first, ...rest]]) => [
    item(first),
    rest.length > 0 &&
      h(
        "li.more",
        h(
          "details",
          h("summary", `${rest.length} more of ${reason}`),
          h("ul.rows", rest.slice(0, MOST_ROWS).map(item)),
        ),
      ),
  ]);
  const buttons = waysOut(new Set(blockers.map((each) => each.reason)));
  return (
    groups.length > 0 && card(title, buttons.length > 0 && h(".actions", buttons), h("ul.rows", byReason))
  );
}

export function warningsCard(warnings = []) {
  return warnings.length > 0 && card("Notes", notes(warnings));
}

export function stepsCard(steps = [], { withState = false } = {}) {
  const state = (step) => {
    if (step.calledOff) return pill("CalledOff");
    if (step.finishedAt) return pill(step.drainPhase === "Failed" ? "Failed" : "Done");
    return pill(step.startedAt ? "Running" : "Planned");
  };
  const note = (step) => [
    step.blocked && pill("Blocked", "warn"),
    step.pausedGangs &&
      `Pauses ${named(step.pausedGangs.map((key) => key.replace(/^(.*?)\/(.*?)\//, "$2 $1/")))}`,
  ];
  const drain = (step) =>
    step.drain && h("a", { href: link("operation", { kind: "NodeDrain", name: step.drain }) }, step.drain);
  const columns = [
    ["Step", (step) => steps.indexOf(step) + 1],
    [
      "Nodes",
      (step) =>
        h(
          ".chips",
          step.nodes.map((name) => h("span.chip", name)),
        ),
    ],
    ["#Restarts", (step) => step.restarts ?? 0],
    steps.some((step) => step.blocked || step.pausedGangs) && ["Note", note],
    withState && ["State", state],
    withState && ["What restarted", drain],
  ];
  const rows = steps.slice(0, MOST_ROWS);
  return (
    steps.length > 0 &&
    card(counted(steps.length, "step"), table("Steps", columns, rows, { omitted: steps.length - MOST_ROWS }))
  );
}
