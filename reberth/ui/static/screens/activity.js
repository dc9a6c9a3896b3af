// The Activity screen: every drain, Defrag and rollout, those under way first.

import { Query, get, path } from "../api.js";
import { searchBox } from "../components/fields.js";
import { card, heading, table } from "../components/layout.js";
import { answered, empty, notes, pill } from "../components/messages.js";
import { h } from "../dom.js";
import { ago, link } from "../format.js";

const COLUMNS = [
  ["Name", ({ kind, name }) => [h("a", { href: link("operation", { kind, name }) }, name), h("small", kind)]],
  ["For", (row) => row.subject],
  ["State", (row) => [pill(row.phase), row.active && row.progress && h("small", row.progress)]],
  ["#Restarts", (row) => row.restarts],
  ["Asked by", (row) => row.who ?? h("span.muted", "Not recorded")],
  ["Why", (row) => row.why],
  ["Created", (row) => ago(row.created)],
];

export function activityScreen(_, closed) {
  let search = "";
  const found = new Query(closed, (signal) => get(path`/operations?search=${search}`, signal), 1500);

  function searchFor(text) {
    search = text;
    found.reload(200);
  }

  function list({ rows, omitted, problems }) {
    if (rows.length)
      return [
        card(null, table("Activity", COLUMNS, rows, { keyOf: (row) => row.uid, omitted })),
        notes(problems),
      ];
    if (problems.length) return card(null, empty("No activity can be shown", problems[0]));
    if (search)
      return card(
        null,
        empty("Nothing matches", "The search looks at names, people, reasons, nodes and pods."),
      );
    const plan = h("a.button.primary", { href: link("cluster") }, "Choose nodes to drain");
    return card(
      null,
      empty(
        "Nothing has been moved yet",
        "Drains, Defrags and rollouts show up here, whoever starts them.",
        plan,
      ),
    );
  }

  const view = () => [
    heading("Activity", "Drains, Defrags and rollouts: who asked, why, and what restarted."),
    h(".toolbar", searchBox("Search nodes, pods and reasons", search, searchFor)),
    answered(found, "Listing…", list),
  ];
  return { title: "Activity", view };
}
