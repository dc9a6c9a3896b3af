// Notices, states, and what stands in for content that is empty, on its way or denied.

import { h } from "../dom.js";
import { prose, words } from "../format.js";
import { icon } from "./icons.js";

const PICK_UP_SECONDS = 10;
const TONES = {
  good: ["Succeeded", "Done", "Connected", "Ready", "NoReplacementNeeded"],
  busy: [
    "Running",
    "Moving",
    "Reserving",
    "Sending",
    "Preparing",
    "Starting",
    "Evicting",
    "HandingOver",
    "Retiring",
    "Detached",
    "Draining",
    "Verifying",
    "Connecting",
  ],
  warn: [
    "Waiting",
    "Paused",
    "PartiallyDrained",
    "Cancelling",
    "Withdrawing",
    "Returned",
    "Maintenance",
    "Held",
  ],
  bad: [
    "Failed",
    "Refused",
    "Unreachable",
    "Forbidden",
    "SecretMissing",
    "InvalidKubeconfig",
    "UnsafeKubeconfig",
  ],
};

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state));
export const pill = (state, tone = toneOf(state)) => h("span.pill", { class: tone }, words(state));

/** Shows a message in a box. `tone` is good, info, warn or bad. */
export function notice(tone, message, ...more) {
  const role = tone === "bad" ? "alert" : "status";
  return h(".notice", { class: tone, role }, icon(tone), h("", h("p", prose(message)), more));
}

/** Stands in for the status of a resource that was created at this time, and has none yet. */
export function awaitingController(created) {
  return Date.now() - new Date(created) < PICK_UP_SECONDS * 1000
    ? notice("info", "Waiting for the controller.")
    : notice(
        "warn",
        "No controller has answered yet. An admin can see whether one runs: `kubectl get pods -A -l app.kubernetes.io/name=reberth`",
      );
}

export function empty(title, text, ...actions) {
  return h(".empty", h("h2", title), h("p", prose(text)), h(".actions", actions));
}

export function loading(text) {
  return h(".empty", { role: "status" }, h("span.spinner"), h("p", text));
}

/** Draws a query's value; or why there is none. An error beside an older value stands above it. */
export function answered(query, waitingText, draw) {
  const isBannered = query.error?.status === 0 && query.value;
  const problem =
    query.error && !isBannered && notice(query.error.status === 403 ? "warn" : "bad", query.error.message);
  return h(".stack", problem, query.value ? draw(query.value) : !problem && loading(waitingText));
}

export function notes(texts) {
  const all = [...new Set(texts ?? [])];
  return (
    all.length > 0 &&
    h(
      "ul.notes",
      all.map((text) => h("li", prose(text))),
    )
  );
}
