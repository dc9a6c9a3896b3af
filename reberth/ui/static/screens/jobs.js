// The Jobs screen: a namespace's Jobs, the waiting ones first, each with where it runs.

import { Query, get, path } from "../api.js";
import { namespaceBox, searchBox } from "../components/fields.js";
import { card, heading, table } from "../components/layout.js";
import { answered, empty, pill } from "../components/messages.js";
import { h } from "../dom.js";
import { ago, link, number } from "../format.js";
import { session } from "../session.js";

const pageOf = ({ namespace, name }) => link("job", { namespace, name });

export function gpusOf({ parallelism, gpusPerPod, hasClaims }) {
  if (hasClaims && !gpusPerPod) return "By claim";
  return parallelism > 1 && gpusPerPod ? `${number(parallelism)} × ${gpusPerPod}` : gpusPerPod;
}

function transferButton(row) {
  const props = { href: pageOf(row), "aria-label": `Transfer ${row.name}` };
  return row.state === "Waiting" && !row.stays && h("a.button.small.primary", props, "Transfer");
}

const COLUMNS = [
  ["Job", (row) => [h("a", { href: pageOf(row) }, row.name), h("small", row.namespace)]],
  ["State", (row) => pill(row.state)],
  ["#GPUs", gpusOf],
  ["Cluster", (row) => (row.cluster ? h("strong", row.cluster) : h("span.muted.whole", "This one"))],
  ["Detail", (row) => h("span.clamped", { title: row.detail }, row.detail)],
  ["Created", (row) => ago(row.created)],
  ["Action", transferButton],
];

export function jobsScreen(_, closed) {
  let search = "";
  const scope = () => session.namespace || (session.seesAllJobs ? "" : session.home);
  const jobs = new Query(
    closed,
    (signal) => get(path`/jobs?namespace=${scope()}&search=${search}`, signal),
    1500,
  );

  function searchFor(text) {
    search = text;
    jobs.reload(200);
  }

  function showNamespace(name) {
    session.namespace = name;
    jobs.reload(400);
  }

  function list({ rows, omitted }) {
    if (rows.length)
      return card(
        null,
        table("Jobs", COLUMNS, rows, { keyOf: (row) => `${row.namespace}/${row.name}`, omitted }),
      );
    if (search) return card(null, empty("No Job matches", "The search looks at names, states and clusters."));
    const title = scope() ? `There is no Job in ${scope()}` : "There is no Job";
    return card(
      null,
      empty(title, "A Job that waits for GPUs shows up here, with a button to send it elsewhere."),
    );
  }

  const view = () => [
    heading("Jobs", "A Job that waits can be sent to another cluster, in which it will start."),
    h(
      ".toolbar",
      searchBox("Search Jobs", search, searchFor),
      namespaceBox(session.namespace, session.seesAllJobs ? "All namespaces" : session.home, showNamespace),
    ),
    jobs.error?.status === 403
      ? card(
          null,
          empty("You may not see these Jobs", `${jobs.error.message} Or type your own namespace above.`),
        )
      : answered(jobs, "Listing Jobs…", list),
  ];
  return { title: "Jobs", view };
}
