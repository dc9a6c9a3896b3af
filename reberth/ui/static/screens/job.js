// One Job: the clusters that it could be sent to while it waits, and where it runs afterwards.

import { Query, call, get, path } from "../api.js";
import { confirm } from "../components/dialog.js";
import { action } from "../components/fields.js";
import { card, command, facts, heading, table } from "../components/layout.js";
import { answered, awaitingController, empty, notice, pill } from "../components/messages.js";
import { h } from "../dom.js";
import { ago, counted, link, prose } from "../format.js";
import { session } from "../session.js";
import { gpusOf } from "./jobs.js";

const STEPS = { Pending: "Checking", Preparing: "Preparing", Starting: "Starting", Running: "Running" };
const OUTCOMES = {
  Running: ["good", "runs"],
  Succeeded: ["good", "has succeeded"],
  Failed: ["bad", "has failed"],
};

export function jobScreen({ namespace, name }, closed) {
  const route = path`/jobs/${namespace}/${name}`;
  const job = new Query(closed, (signal) => get(route, signal), 700);
  let choices = null; // asked for whenever the Job has come to wait, since each answer costs the members work

  function send({ cluster, cost }) {
    confirm({
      title: `Send ${name} to ${cluster}?`,
      verb: "Send the Job",
      body: () => [
        h(
          "p",
          `The Job is suspended here, and a copy starts in ${cluster}. If that has not started in 10 minutes, the Job waits here again.`,
        ),
        facts([["Cost", cost != null && `${money(cost)} an hour`]]),
      ],
      run: () => call("POST", `${route}/transfers`, { cluster }),
    });
  }

  function cancel(transfer) {
    confirm({
      title: "Cancel this transfer?",
      verb: "Cancel the transfer",
      danger: true,
      body: () =>
        h(
          "p",
          "A copy that has not started is withdrawn, and the Job waits here again. One that has started runs on.",
        ),
      run: () => call("DELETE", path`/transfers/${namespace}/${transfer.name}?uid=${transfer.uid}`),
    });
  }

  function choiceList({ choices: all = [], message, denied }) {
    if (message) return notice("warn", message);
    const open = all.filter((choice) => choice.open);
    const closedOnes = all.filter((choice) => !choice.open).map((choice) => choice.cluster);
    const tokens = h("a", { href: link("clusters", { namespace }) }, "Add a token of your own");
    return [
      open.length
        ? h(
            "ul.choices",
            open.map((choice, place) => choiceCard(choice, place === 0 && open[1]?.wouldStart, denied, send)),
          )
        : empty(
            `No cluster is open to ${namespace}`,
            "An admin can register one, or list this namespace for one that is registered.",
          ),
      closedOnes.length > 0 && h("p.muted", tokens, ` to open ${closedOnes.join(", ")}.`),
      denied && h("p.muted", denied),
    ];
  }

  function choicesCard(found) {
    if (found.state !== "Waiting") choices = null;
    if (found.state !== "Waiting") return null;
    if (found.stays) return card("It cannot be sent elsewhere", h("p", prose(found.stays)));
    if (session.readOnly) {
      const why = session.files
        ? "A saved file cannot tell."
        : "Asking the controller creates a TransferReview, which a read-only page does not do.";
      return card(
        "Where it would start",
        h("p.muted", why),
        command(`reberth transfer ${name} -n ${namespace}`),
      );
    }
    choices ??= new Query(closed, (signal) => call("POST", `${route}/choices`, undefined, signal));
    const again = action(choices.pending ? "Asking…" : "Ask again", () => choices.reload(), {
      look: "small",
      obstacle: choices.pending,
    });
    return card(
      null,
      h(".line", h("h2", "Where it would start"), again),
      answered(choices, "Asking each cluster…", choiceList),
    );
  }

  function whereCard({ state, cluster, detail, transfer }) {
    if (state === "Sending") {
      const now = Object.keys(STEPS).indexOf(transfer.phase ?? "Pending");
      const step = (label, place) =>
        h("li", { class: place < now && "done", "aria-current": place === now ? "step" : null }, label);
      const stop = action("Cancel…", () => cancel(transfer), {
        look: "destructive",
        obstacle: transfer.cancelling || session.readOnly,
      });
      return card(
        null,
        h(".line", h("h2", `On its way to ${cluster}`), stop),
        h("ol.steps", Object.values(STEPS).map(step)),
        detail ? notice("info", detail) : awaitingController(transfer.created),
      );
    }
    if (transfer?.reason === "CloneDeleted") return card(null, notice("bad", detail));
    const [tone, verb] = OUTCOMES[state];
    const clone = transfer?.clone;
    const pods = ["active", "ready", "succeeded", "failed"]
      .filter((key) => clone?.[key])
      .map((key) => `${clone[key]} ${key}`);
    return card(
      null,
      notice(
        tone,
        `The Job ${verb} in the cluster ${cluster}${clone ? `, as ${clone.namespace}/${clone.name}` : ""}.`,
      ),
      (state === "Failed" || !transfer || !detail?.startsWith("The Job")) && h("p", prose(detail)),
      facts([
        ["Its pods there", pods.join(", ")],
        ["Sent", ago(transfer?.created)],
      ]),
      h("p.muted", "This page follows its status. To read its logs, with your own rights in that cluster:"),
      command(`reberth transfer ${name} -n ${namespace} --logs`),
    );
  }

  function content(found) {
    if (found.missing)
      return card(null, empty(`There is no Job ${namespace}/${name}`, "It may have been deleted."));
    const [latest] = found.transfers;
    const cameBack =
      !found.cluster && latest && notice("warn", `It was not sent to ${latest.to}. ${latest.message ?? ""}`);
    return [
      found.cluster && whereCard(found),
      !found.cluster &&
        card(
          null,
          found.detail && notice(found.state === "Waiting" ? "warn" : "info", found.detail),
          facts([
            ["GPUs", gpusOf(found)],
            ["Pods at once", found.parallelism],
            ["Created", ago(found.created)],
          ]),
        ),
      found.state === "Waiting" && cameBack,
      choicesCard(found),
      found.pods.length > 0 &&
        card(
          "Its pods here",
          table("Pods", POD_COLUMNS, found.pods.slice(0, 100), { omitted: found.pods.length - 100 }),
        ),
      latest && card("Transfers", table("Transfers", TRANSFER_COLUMNS, found.transfers)),
    ];
  }

  const view = () => [
    heading(
      [name, job.value?.state && pill(job.value.state)],
      [h("a", { href: link("jobs") }, "Jobs"), ` / ${namespace}`],
    ),
    answered(job, "Reading…", content),
  ];
  return { title: `Job ${name}`, view };
}

const POD_COLUMNS = [
  ["Pod", (pod) => pod.name],
  ["Phase", (pod) => pill(pod.phase)],
  ["Node", (pod) => pod.node ?? "None yet"],
];
const TRANSFER_COLUMNS = [
  ["JobTransfer", (each) => h("span.whole", each.name)],
  ["To", (each) => h("span.whole", each.to)],
  ["Phase", (each) => pill(each.phase ?? "Pending")],
  ["Message", (each) => prose(each.message)],
  ["Created", (each) => ago(each.created)],
];

export const money = (amount) =>
  amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function choiceCard(choice, isBest, denied, send) {
  const { cluster, wouldStart, cost, speed, newNodes } = choice;
  return h(
    "li.choice",
    { key: cluster, class: wouldStart && "possible", "aria-label": cluster },
    h(
      ".line.start",
      h("h3", cluster),
      pill(wouldStart ? "Would start" : "Would not start", wouldStart ? "good" : "bad"),
      isBest && pill("Best", "busy"),
    ),
    !wouldStart && h("p", prose(choice.message)),
    facts([
      ["Cost an hour", cost == null ? wouldStart && "Not given" : money(cost)],
      ["Speed", speed != null && `${speed}×`],
      ["Waits for", newNodes > 0 && counted(newNodes, "new node")],
      ["Created with", wouldStart && (choice.ownToken ? "Your token" : "Reberth's account")],
    ]),
    wouldStart &&
      h(
        ".actions",
        action(`Send to ${cluster}…`, () => send(choice), { look: "primary", obstacle: denied }),
      ),
  );
}
