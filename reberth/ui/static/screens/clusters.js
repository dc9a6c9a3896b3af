// The Clusters screen: the members that an admin has registered, and a namespace's own tokens for them.

import { Query, call, get, path } from "../api.js";
import { confirm } from "../components/dialog.js";
import { action, fieldsOf, namespaceBox } from "../components/fields.js";
import { card, facts, heading, table } from "../components/layout.js";
import { answered, empty, pill } from "../components/messages.js";
import { h } from "../dom.js";
import { number, prose } from "../format.js";
import { session } from "../session.js";
import { money } from "./job.js";

const COST = /^\s*([\w.-]+)\s*=\s*(\d+\.?\d*)\s*$/;
const byModel = (amounts, word) =>
  Object.entries(amounts ?? {}).map(([model, amount]) => h(".whole", h("strong", word(amount)), ` ${model}`));
const MEMBER_COLUMNS = [
  ["Cluster", (row) => [h("strong", row.name), row.name === "local" && h("small", "This one")]],
  [
    "State",
    (row) => [
      pill(row.state ?? "Pending"),
      row.state !== "Connected" && h("small", prose(row.message ?? "No controller has answered yet.")),
    ],
  ],
  ["Free GPUs", (row) => byModel(row.freeGpus, number)],
  ["#Waiting Jobs", (row) => row.waitingJobs],
  ["A GPU's cost an hour", (row) => byModel(row.costs, money)],
  [
    "Open to",
    (row) => row.namespaces.join(", ").replace("*", "all namespaces") || h("span.muted", "No namespace"),
  ],
];

export function clustersScreen(parameters, closed) {
  let typed = parameters.namespace ?? session.namespace;
  const namespace = () => typed || session.home;
  const members = new Query(closed, (signal) => get("/members", signal), 1500);
  const permissions = new Query(closed, (signal) =>
    get(path`/members/permissions?namespace=${namespace()}`, signal),
  );
  const askController = (signal) => call("POST", path`/namespaces/${namespace()}/members`, undefined, signal);
  const review = session.readOnly ? null : new Query(closed, askController);

  function showNamespace(name) {
    typed = name;
    review.value = null;
    for (const query of [review, permissions]) query.reload(500);
  }

  function changeToken(question, method, cluster, body) {
    const route = path`/namespaces/${namespace()}/tokens/${cluster}`;
    confirm({ ...question, run: () => call(method, route, body).then(() => review.reload()) });
  }

  function addToken({ cluster, server }) {
    const values = { token: "" };
    const hint =
      "It is never shown here again. It is kept in a Secret of the namespace, so its other editors can use and read it.";
    const body = () => [
      h("p", `Jobs of ${namespace()} are then created in ${cluster} with this token's rights.`),
      facts([["It is sent only to the admin's address", server]]),
      fieldsOf(values).text("token", "Token", { type: "password", required: true, hint }),
    ];
    changeToken(
      { title: `Add a token for ${cluster}`, verb: "Save the token", body },
      "PUT",
      cluster,
      values,
    );
  }

  function removeToken({ cluster }) {
    const body = () =>
      h("p", "A Job that runs there goes on. One that is on its way may need the token again.");
    changeToken(
      { title: `Remove the token for ${cluster}?`, verb: "Remove the token", danger: true, body },
      "DELETE",
      cluster,
    );
  }

  function tokenTable({ choices = [] }) {
    const options = { look: "small", obstacle: permissions.value?.token };
    const buttons = (choice) =>
      h(
        ".actions",
        choice.acceptsTokens &&
          action(choice.ownToken ? "Replace the token…" : "Add a token…", () => addToken(choice), options),
        choice.ownToken && action("Remove…", () => removeToken(choice), options),
      );
    const access = (choice) => {
      if (!choice.ownToken) return choice.open ? pill("Reberth's account", "busy") : pill("Not open");
      return /^Token|^Denied$/.test(choice.reason)
        ? pill("Your token does not work", "bad")
        : pill("Your token", "good");
    };
    const columns = [
      ["Cluster", (choice) => [h("strong", choice.cluster), h("small", choice.server)]],
      ["State", (choice) => choice.state && pill(choice.state)],
      [
        "Jobs are created with",
        (choice) => [access(choice), choice.open && choice.message && h("small", prose(choice.message))],
      ],
      ["Token", buttons],
    ];
    return choices.length
      ? [
          table("Access", columns, choices, { keyOf: (choice) => choice.cluster }),
          options.obstacle && h("p.muted", options.obstacle),
        ]
      : empty(
          "No other cluster is registered",
          "Once an admin has registered one, you can add a token for it here.",
        );
  }

  function memberTable({ rows }) {
    if (rows.length) return table("Registered clusters", MEMBER_COLUMNS, rows, { keyOf: (row) => row.name });
    return empty(
      "No cluster is registered",
      "Sending Jobs needs the chart's value `multiCluster.enabled`, and a second cluster.",
    );
  }

  function view() {
    const obstacle = permissions.value?.register;
    const isAdminOnly = members.error?.status === 403;
    const registered = card(
      "Registered",
      isAdminOnly
        ? h(
            "p.muted",
            "The full list is for admins, who may list MemberClusters. Those that you can use are below.",
          )
        : answered(members, "Listing…", memberTable),
      obstacle && !isAdminOnly && h("p.muted", obstacle),
    );
    const open =
      review &&
      card(
        null,
        h(".line", h("h2", `Open to ${namespace()}`), namespaceBox(typed, session.home, showNamespace)),
        answered(review, "Asking the controller…", tokenTable),
      );
    return [
      heading(
        "Clusters",
        "Where waiting Jobs can be sent.",
        action("Register a cluster…", () => register(review), { look: "primary", obstacle }),
      ),
      registered,
      open,
    ];
  }
  return { title: "Clusters", view };
}

function register(review) {
  const values = { name: "", kubeconfig: "", namespaces: "", costs: "", allowTokens: true };
  const { text, area, check } = fieldsOf(values);
  const list = (key) => values[key].split(/[\s,]+/).filter(Boolean);
  const body = () => [
    text("name", "Name", { required: true, placeholder: "cloud" }),
    area("kubeconfig", "Kubeconfig", {
      required: true,
      rows: 6,
      hint: "That of the account in deploy/member.yaml, with its token and certificate authority inside. It goes into a Secret, and is never shown again.",
    }),
    text("namespaces", "Namespaces that may use that account", {
      placeholder: "ml, research",
      hint: "Or * for all.",
    }),
    text("costs", "A GPU's cost an hour, by model", { placeholder: "A100=2.10, H100=4.50" }),
    check("allowTokens", "Let any namespace add a token of its own"),
  ];
  const run = async () => {
    const pairs = values.costs
      .split(",")
      .filter((pair) => pair.trim())
      .map((pair) => pair.match(COST)?.slice(1));
    if (!pairs.every(Boolean))
      throw new Error("Write the costs as MODEL=NUMBER with commas between, such as A100=2.10, H100=4.50.");
    const costs = Object.fromEntries(pairs);
    await call("POST", "/members", {
      ...values,
      name: values.name.trim(),
      namespaces: list("namespaces"),
      costs,
    });
    review.reload();
  };
  confirm({ title: "Register a cluster", verb: "Register", body, run });
}
