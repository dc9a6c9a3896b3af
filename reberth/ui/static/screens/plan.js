// The Plan screen: what a drain, a Defrag or a rollout would do, and the button that starts it.

import { Query, call, get, path } from "../api.js";
import { confirm } from "../components/dialog.js";
import { action } from "../components/fields.js";
import { icon } from "../components/icons.js";
import { card, facts, heading, table } from "../components/layout.js";
import { answered, empty, notice } from "../components/messages.js";
import { blockersCard, movesCard, stepsCard, warningsCard } from "../components/moves.js";
import {
  changedValues,
  hasSubject,
  initialValues,
  planForm,
  requestOf,
  waysOut,
} from "../components/plan_form.js";
import { legend, tile, tileWidth, tiles } from "../components/tile.js";
import { h, redraw } from "../dom.js";
import { counted, link, number, sentence } from "../format.js";
import { described, store } from "../node_store.js";
import { clusterName } from "../session.js";

const KINDS = {
  NodeDrain: { tab: "Drain", noun: "drain", text: "Empty nodes, once room is held for every pod on them." },
  Defrag: {
    tab: "Defrag",
    noun: "Defrag",
    text: "Move the fewest pods that free whole nodes, or make room for what waits.",
  },
  NodeRollout: {
    tab: "Rollout",
    noun: "rollout",
    text: "Empty each node of a pool in turn, in the order that restarts the fewest pods.",
  },
};
const TYPING_PAUSE = 300;

export function planScreen(parameters, closed) {
  const kind = Object.hasOwn(KINDS, parameters.kind) ? parameters.kind : "NodeDrain";
  const { noun, text } = KINDS[kind];
  const values = initialValues(kind, parameters);
  const ask = async (signal) =>
    hasSubject(kind, values) && call("POST", path`/plans/${kind}`, requestOf(kind, values), signal);
  const plan = new Query(closed, ask);
  const permissions = new Query(closed, (signal) => get("/permissions", signal), 30000);

  function changed(key, delay) {
    history.replaceState(null, "", link("plan", { kind, ...changedValues(kind, values) }));
    if (key !== "reason") plan.reload(delay);
  }

  /** Plans once more, since the plan in view may be old, and asks about that one. */
  async function start() {
    if (!(await plan.reload()) || !plan.value?.mayStart) return;
    const request = requestOf(kind, values);
    const { status, subject, losses } = plan.value;
    confirm({
      title: `Start this ${noun}?`,
      verb: `Start the ${noun}`,
      danger: losses.length > 0,
      body: () => [
        h("p", sentence(status.message)),
        losses.map((loss) => notice("warn", loss)),
        facts([
          ["For", subject],
          ["Cluster", clusterName()],
          ["Reason", values.reason],
        ]),
        h("p.muted", "The controller plans again as it starts, with the pods that are there by then."),
      ],
      run: async () => {
        const { name } = await call("POST", path`/operations/${kind}`, request);
        if (kind === "NodeDrain") store.chosen.clear();
        location.hash = link("operation", { kind, name });
      },
    });
    redraw();
  }

  function buttonsFor(reasons) {
    const button = ([, label, change]) => {
      const apply = () => {
        Object.assign(values, change);
        changed();
      };
      return action(label, apply);
    };
    return waysOut(kind, values)
      .filter(([answers]) => answers.some((reason) => reasons.has(reason)))
      .map(button);
  }

  function result({ status, mayStart, losses, before, after, omitted }) {
    const denied = permissions.value?.[kind].create;
    const assumed =
      values.assumeConsent &&
      "Consent is only assumed. Label the pods or their namespace reberth.dev/movable=always, and untick that box.";
    const obstacle = denied || assumed;
    const tone =
      !mayStart && status.blockers.length ? "bad" : status.blockers.length || losses.length ? "warn" : "good";
    return [
      h(
        "section.card.verdict",
        { key: "verdict" },
        notice(tone, sentence(status.message), mayStart && losses.map((loss) => h("p", h("strong", loss)))),
        h(
          ".line",
          facts([
            ["Restarts", status.restarts],
            ["GPUs idle meanwhile", status.idledGpus],
            ["Pods", status.pods],
            ["Restarts in a drain loop", status.drainLoopRestarts],
          ]),
          h(
            ".actions",
            action(plan.pending ? "Planning…" : "Plan again", () => plan.reload(), {
              obstacle: plan.pending,
            }),
            action(`Start the ${noun}…`, start, {
              look: "primary",
              obstacle: obstacle || !mayStart || plan.pending,
            }),
          ),
        ),
        mayStart && obstacle && h("p.muted", obstacle),
      ),
      blockersCard(
        mayStart ? "What would stay, or be waited for" : "What blocks it",
        status.blockers,
        buttonsFor,
      ),
      before?.length > 0 && beforeAndAfter(before, after, omitted),
      movesCard("Moves", status.moves),
      stepsCard(status.steps),
      workloadsCard(status.workloads),
      warningsCard(status.warnings),
    ];
  }

  function outcome() {
    if (hasSubject(kind, values)) return answered(plan, "Planning…", result);
    const nodes = h("a.button", { href: link("cluster") }, "Choose among the nodes");
    return h(
      ".card",
      empty("Nothing to plan yet", "Say in the form what it is for. A plan changes nothing.", nodes),
    );
  }

  const tab = ([name, { tab: label }]) =>
    h("a", { href: link("plan", { kind: name }), "aria-current": name === kind ? "page" : null }, label);
  const view = () => [
    heading(
      `Plan a ${noun}`,
      text,
      h("nav.tabs", { "aria-label": "What to plan" }, Object.entries(KINDS).map(tab)),
    ),
    h(
      ".with-form",
      planForm(kind, values, (key) => changed(key, TYPING_PAUSE)),
      h(".outcome", { "aria-busy": plan.pending && Boolean(plan.value) }, outcome()),
    ),
  ];
  return { title: `Plan a ${noun}`, view };
}

function beforeAndAfter(before, after, omitted) {
  if (!after) return card("The nodes now", tiles(before.map(described)));
  const pair = (node, place) =>
    h(
      ".pair",
      { key: node.name },
      tile(described(node), { key: "before" }),
      icon("arrow"),
      tile(described(after[place]), { key: "after" }),
    );
  return card(
    null,
    h(".line", h("h2", "Before and after"), legend(["used new", "Starts anew"])),
    h(".pairs", { style: { "--tile": `${tileWidth(before)}px` } }, before.map(pair)),
    omitted > 0 && h("p.muted", `${counted(omitted, "further node")} would change too.`),
  );
}

function workloadsCard(workloads = []) {
  const columns = [
    ["Workload", (each) => each.name],
    ["#Pods", (each) => number(each.pods)],
    ["#Restarts", (each) => number(each.restarts)],
    ["#In a drain loop", (each) => number(each.drainLoopRestarts)],
  ];
  return (
    workloads.length > 0 &&
    card(
      "What would restart",
      table("Workloads", columns, workloads.slice(0, 100), { omitted: workloads.length - 100 }),
    )
  );
}
