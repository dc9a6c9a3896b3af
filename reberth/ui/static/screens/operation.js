// One drain, Defrag or rollout: its progress while it runs, and its record afterwards.

import { Query, call, get, path } from "../api.js";
import { confirm } from "../components/dialog.js";
import { action } from "../components/fields.js";
import { card, command, facts, heading, table } from "../components/layout.js";
import { answered, awaitingController, empty, notice, pill, toneOf } from "../components/messages.js";
import { blockersCard, movesCard, stepsCard, warningsCard } from "../components/moves.js";
import { legend, tiles } from "../components/tile.js";
import { h } from "../dom.js";
import { ago, duration, link, prose, sentence } from "../format.js";
import { store, watchNodes } from "../node_store.js";

const MOST_TILES = 120;

const KINDS = ["NodeDrain", "Defrag", "NodeRollout"];
const NOUNS = { NodeDrain: "drain", Defrag: "Defrag", NodeRollout: "rollout" };
const STAYS_MOVED =
  "No more pods are evicted, and those that have moved stay moved. A gang that is stopped is started again.";
const AFTER_CANCEL = {
  NodeDrain: `${STAYS_MOVED} The cordon is lifted, unless it was set at once or by another tool.`,
  Defrag: STAYS_MOVED,
  NodeRollout: `${STAYS_MOVED} A node whose maintenance may have begun stays cordoned.`,
};

export function operationScreen({ kind, name }, closed) {
  const route = path`/operations/${kind}/${name}`;
  const record = new Query(closed, (signal) => get(route, signal), 700);
  const permissions = new Query(closed, (signal) => get("/permissions", signal), 30000);

  watchNodes(closed);
  const obstacle = (verb) => permissions.value?.[kind]?.[verb];

  /** Returns a handler that asks, and then sends one request. */
  function asking({ title, text, verb, danger }, ...request) {
    return () => confirm({ title, verb, danger, body: () => h("p", text), run: () => call(...request) });
  }

  function buttons({ uid, active, phase, spec }) {
    if (!active || phase === "Cancelling") return [];
    const text = `${AFTER_CANCEL[kind]} Cancelling deletes the ${kind}, so its record lasts only as long as this page's server.`;
    const question = {
      title: `Cancel this ${NOUNS[kind]}?`,
      text,
      verb: `Cancel the ${NOUNS[kind]}`,
      danger: true,
    };
    const cancel = asking(question, "DELETE", route + path`?uid=${uid}`);
    const steer = (verb, effect, change) =>
      action(
        `${verb}…`,
        asking({ title: `${verb} this rollout?`, text: effect, verb }, "PATCH", route, { uid, ...change }),
        { obstacle: obstacle("patch") },
      );
    return [
      kind === "NodeRollout" && [
        phase === "Failed" &&
          steer("Retry", "The node that failed is asked for again.", { retries: (spec.retries ?? 0) + 1 }),
        spec.paused
          ? steer("Resume", "The next step starts.", { paused: false })
          : steer("Pause", "The step under way ends, and no other starts.", { paused: true }),
      ],
      action("Cancel…", cancel, { look: "destructive", obstacle: obstacle("delete") }),
    ];
  }

  function maintenanceCard(nodes = []) {
    const answer = (node, outcome, effect) => {
      const question = {
        title: `Mark ${node.name} as ${outcome}?`,
        text: effect,
        verb: `Mark as ${outcome}`,
        danger: outcome === "failed",
      };
      const send = asking(question, "PUT", "/operations/maintenance", {
        node: node.name,
        uid: node.uid,
        outcome,
      });
      return action(`Mark as ${outcome}…`, send, { look: "small", obstacle: permissions.value?.Node.patch });
    };
    const answers = (node) =>
      node.state === "Maintenance" &&
      h(
        ".actions",
        answer(
          node,
          "done",
          "It takes pods again once it is Ready with all of its GPUs. Do this only after any reboot.",
        ),
        answer(node, "failed", "The rollout stops, and the node stays cordoned."),
      );
    const columns = [
      ["Node", (node) => node.name],
      ["State", (node) => pill(node.state)],
      ["Note", (node) => prose(node.message)],
      ["Answer", answers],
    ];
    const open = nodes.filter((node) => ["Maintenance", "Verifying", "Failed"].includes(node.state));
    return (
      open.length > 0 &&
      card(
        "Maintenance",
        h(
          "p.muted",
          "These nodes are empty. Service each, and answer here or with the node label reberth.dev/maintenance.",
        ),
        table("Maintenance", columns, open, { keyOf: (node) => node.uid }),
      )
    );
  }

  function content(found) {
    if (found.missing) {
      const all = h("a.button", { href: link("activity") }, "Show all activity");
      return card(null, empty(`There is no ${kind} ${name}`, "It may have been deleted.", all));
    }
    const { status, active } = found;

    const denied = active && obstacle("delete");
    return [
      summary(found, denied),
      active && maintenanceCard(status.nodes),
      active && nodesNow(status),
      found.phase !== "Cancelled" &&
        blockersCard(active ? "What it waits for" : "What blocked it", status.blockers),
      movesCard("Moves", status.moves, { withState: true }),
      stepsCard(
        status.steps?.filter((step) => active || step.startedAt || found.phase === "Previewed"),
        { withState: true },
      ),
      warningsCard(status.warnings),
    ];
  }

  function view() {
    const found = record.value?.phase ? record.value : null;
    return [
      heading(
        [name, found && pill(found.phase)],
        [h("a", { href: link("activity") }, "Activity"), ` / ${kind}`],
        found && buttons(found),
      ),
      answered(record, "Reading…", content),
    ];
  }
  return { title: name, view };
}

function summary(found, denied) {
  const { kind, status, active, phase, owner } = found;
  const [done, all] = (found.progress ?? "0/0").split("/").map(Number);
  const tone = { good: "good", bad: "bad", warn: "warn" }[toneOf(phase)] ?? "info";
  const who = KINDS.includes(owner?.kind) ? h("a", { href: link("operation", owner) }, found.who) : found.who;
  const took =
    status.startedAt &&
    status.finishedAt &&
    duration((new Date(status.finishedAt) - new Date(status.startedAt)) / 1000);
  const stillCordoned = (status.nodes ?? [])
    .map((node) => node.name)
    .filter((name) => store.byName.get(name)?.states.includes("cordoned"));
  const failure = status.failure?.message;
  return card(
    null,
    active && !status.phase && !found.message
      ? awaitingController(found.created)
      : notice(tone, sentence(found.message ?? phase)),
    failure && !found.message?.includes(failure.replace(/\.$/, "")) && h("p", prose(failure)),
    active && all > 0 && h("progress", { value: done, max: all, "aria-label": "Progress" }),
    facts([
      ["For", found.subject],
      ["Asked by", who ?? "Not recorded"],
      ["Why", found.why ?? "No reason given"],
      [kind === "NodeRollout" ? "Nodes done" : "Moves done", found.progress],
      [active ? "Restarts planned" : "Restarts", status.restarts],
      ["GPUs idled", status.idledGpus],
      ["Created", ago(found.created)],
      ["Took", took],
    ]),
    found.gone && h("p.muted", "It is gone from the cluster. This copy lasts until reberth ui ends."),
    denied && h("p.muted", denied),
    kind === "NodeDrain" &&
      !owner &&
      phase === "Succeeded" &&
      stillCordoned.length > 0 && [
        h("p.muted", "The cordon stays. To reopen after your work:"),
        command(`kubectl uncordon ${stillCordoned.join(" ")}`),
      ],
  );
}

/** Draws the nodes that it works on, as they are now. */
function nodesNow(status) {
  const moved = (status.moves ?? []).flatMap((move) => [move.targetNode, move.sourceNode]);
  const names = new Set([...(status.nodes ?? []).map((node) => node.name), ...moved]);
  const nodes = [...names]
    .map((name) => store.byName.get(name))
    .filter(Boolean)
    .slice(0, MOST_TILES);
  return nodes.length > 0 && card(null, h(".line", h("h2", "The nodes now"), legend()), tiles(nodes));
}
