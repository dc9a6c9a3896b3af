// Starts the page: chooses the screen by the address, and draws the frame around it.

import { Query, get } from "./api.js";
import { dialogView, dismissDialog } from "./components/dialog.js";
import { icon } from "./components/icons.js";
import { empty, loading, notice } from "./components/messages.js";
import { h, mount, redrawNow } from "./dom.js";
import { link, sentence } from "./format.js";
import { activityScreen } from "./screens/activity.js";
import { clusterScreen } from "./screens/cluster.js";
import { clustersScreen } from "./screens/clusters.js";
import { jobScreen } from "./screens/job.js";
import { jobsScreen } from "./screens/jobs.js";
import { operationScreen } from "./screens/operation.js";
import { planScreen } from "./screens/plan.js";
import { clusterName, openSession, session } from "./session.js";

// A screen takes its parameters and a signal for its end, and returns its title and a function that draws it.
const SCREENS = new Map([
  ["cluster", { open: clusterScreen, section: "cluster" }],
  ["plan", { open: planScreen, section: "plan" }],
  ["activity", { open: activityScreen, section: "activity" }],
  ["operation", { open: operationScreen, section: "activity", needs: ["kind", "name"] }],
  ["jobs", { open: jobsScreen, section: "jobs" }],
  ["job", { open: jobScreen, section: "jobs", needs: ["namespace", "name"] }],
  ["clusters", { open: clustersScreen, section: "clusters" }],
]);
const SECTIONS = { cluster: "Nodes", plan: "Plan", activity: "Activity", jobs: "Jobs", clusters: "Clusters" };
const THEMES = ["system", "light", "dark"];

const health = new Query(new AbortController().signal, (signal) => get("/health", signal), 2000);
let current, closing;
let theme = localStorage.getItem("theme") ?? "system";

function navigate() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const screen = SCREENS.get(name || (session.seesNodes ? "cluster" : "jobs"));
  const { open, section } =
    screen && (screen.needs ?? []).every((key) => parameters[key]) ? screen : { open: notFound };
  closing?.abort();
  closing = new AbortController();
  dismissDialog();
  const isFirst = !current;
  current = { ...open(parameters, closing.signal), section, key: location.hash };
  document.title = `${current.title} · Reberth`;
  mount(document.getElementById("app"), frame);
  redrawNow();
  scrollTo(0, 0);
  if (!isFirst) focusContent();
}

function notFound() {
  const back = h("a.button", { href: link("cluster") }, "Show the nodes");
  return { title: "Not found", view: () => empty("There is no such screen", "Check the address.", back) };
}

function focusContent() {
  document.querySelector("main").focus({ preventScroll: true });
}

function setTheme(chosen) {
  theme = THEMES.includes(chosen) ? chosen : "system";
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

function frame() {
  const stale = health.value?.stale && `What you see may be out of date. ${health.value.stale}`;
  const problem = health.error?.message ?? stale;
  return h(
    ".frame",
    h("button.skip", { onclick: focusContent }, "Skip to the content"),
    sidebar(problem),
    h(
      "main",
      { tabindex: -1 },
      problem && h(".banner", notice("bad", problem)),
      h(".screen", { key: current.key }, content()),
    ),
    dialogView(),
  );
}

function content() {
  try {
    return current.view();
  } catch (error) {
    reportError(error);
    return notice("bad", `This screen cannot be drawn, which is a bug in Reberth: ${error.message}`);
  }
}

function sidebar(problem) {
  const item = ([name, label]) =>
    h("a", { href: link(name), "aria-current": name === current.section ? "page" : null }, icon(name), label);
  const [tone, state] = problem
    ? ["bad", "Out of touch"]
    : session.files
      ? ["", "Saved file"]
      : ["good", "Live"];
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  return h(
    "header.sidebar",
    h(".brand", h("img", { src: "/static/icon.svg", alt: "" }), "Reberth"),
    h("nav", { "aria-label": "Screens" }, Object.entries(SECTIONS).map(item)),
    h(
      ".identity",
      h(
        ".state",
        h("span.dot", { class: tone }),
        state,
        session.readOnly && !session.files && " · read-only",
      ),
      h(".where", clusterName()),
      session.user && h(".where", `as ${session.user}`),
      h("button.theme", { onclick: () => setTheme(next) }, icon("theme"), `Theme: ${theme}`),
    ),
  );
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.focus();
});

setTheme(theme);
const starting = new AbortController();
const start = new Query(
  starting.signal,
  async () => {
    await openSession();
    starting.abort();
    addEventListener("hashchange", navigate);
    navigate();
  },
  2000,
);
const notStarted = () =>
  start.error
    ? empty("The page cannot start yet", `${sentence(start.error.message)} It keeps trying.`)
    : loading("Asking the cluster…");
mount(document.getElementById("app"), () => h("main", notStarted()));
