// The form of a drain, a Defrag or a rollout, and the spec that it stands for.

import { h } from "../dom.js";
import { session } from "../session.js";
import { fieldsOf } from "./fields.js";

const GANGS = [
  ["Refuse", "Refuse: they block"],
  ["Wait", "Wait for them to end"],
  ["Restart", "Restart each once, whole"],
];
const UNMANAGED = [
  ["Refuse", "Refuse: they block"],
  ["Recreate", "Create them again"],
  ["Delete", "Delete them for good"],
];
const WHEN_BLOCKED = [
  ["Refuse", "Refuse, and touch nothing"],
  ["Wait", "Wait until there is a plan"],
  ["Evict", "Evict the pods with no room"],
];
const STRATEGIES = [
  ["EvictFirst", "Evict, then start the new pod"],
  ["SurgeFirst", "Start the new pod first"],
];
const WHEN_NO_ROOM = [
  ["Wait", "Restart it in several steps"],
  ["Pause", "Pause it during maintenance"],
];
const POD_RULES = "podRules: [{action: Move, namespaces: [notebooks]}]";
const FURTHER_FIELDS = { NodeDrain: POD_RULES, Defrag: "timeout: 1h", NodeRollout: `drain: {${POD_RULES}}` };

/** The fields under "More options". */
const FURTHER = [
  "unmanagedPods",
  "moveStrategy",
  "whenBlocked",
  "allowPartial",
  "deleteEmptyDirData",
  "more",
];
const shownInFull = new WeakSet();

/** Returns the form's values: the defaults, and those that the address has. */
export function initialValues(kind, parameters) {
  const read = ([key, usual]) => {
    const given = parameters[key];
    return [key, given == null ? usual : typeof usual === "boolean" ? given === "true" : given];
  };
  return Object.fromEntries(Object.entries(defaults(kind)).map(read));
}

/** Returns the values that are not the defaults, for the address. */
export function changedValues(kind, values) {
  const usual = defaults(kind);
  return Object.fromEntries(
    Object.entries(values)
      .filter(([key, value]) => value !== usual[key])
      .map(([key, value]) => [key, String(value)]),
  );
}

function defaults(kind) {
  const { gangs, assumeConsent } = session.defaults;
  return {
    nodes: "",
    selector: "",
    pod: "",
    goal: "nodes",
    freeNodes: "1",
    maxMoves: "8",
    maxUnavailable: "1",
    whenNoRoom: "Wait",
    gangs: kind === "Defrag" && gangs === "Wait" ? "Refuse" : gangs,
    maxExtraMoves: "0",
    unmanagedPods: "Refuse",
    whenBlocked: "Refuse",
    moveStrategy: "EvictFirst",
    deleteEmptyDirData: false,
    allowPartial: false,
    assumeConsent,
    reason: "",
    more: "",
  };
}

/** True once the form says what to empty, or what to make room for. */
export function hasSubject(kind, values) {
  if (kind === "Defrag") return values.goal === "nodes" || values.pod.includes("/");
  return Boolean(values.selector.trim() || (kind === "NodeDrain" && values.nodes.trim()));
}

/** Returns the body of a request for a plan, or to start. */
export function requestOf(kind, values) {
  const pick = (...keys) =>
    Object.fromEntries(keys.filter((key) => values[key] !== "").map((key) => [key, values[key]]));
  const shared = pick("gangs", "deleteEmptyDirData", "reason");
  const drain = { ...shared, ...pick("maxExtraMoves", "unmanagedPods", "moveStrategy") };
  const request = pick("selector", "more", "assumeConsent");
  if (kind === "NodeRollout") return { ...request, spec: { ...pick("maxUnavailable", "whenNoRoom"), drain } };
  if (kind === "NodeDrain") {
    const nodeNames = [...new Set(values.nodes.split(/[\s,]+/).filter(Boolean))];
    return {
      ...request,
      spec: { ...drain, ...pick("whenBlocked", "allowPartial"), ...(nodeNames.length && { nodeNames }) },
    };
  }
  if (values.goal === "nodes") return { ...request, spec: { ...shared, ...pick("freeNodes", "maxMoves") } };
  const [namespace, ...rest] = values.pod.trim().split("/");
  const makeRoomFor = { namespace, name: rest.pop(), ...(rest.length && { kind: rest.join("/") }) };
  return { ...request, selector: "", spec: { ...shared, ...pick("maxMoves"), makeRoomFor } };
}

export function planForm(kind, values, changed) {
  const { text, area, choice, check } = fieldsOf(values, changed);
  // No option that differs from its default is hidden.
  if (FURTHER.some((key) => key in changedValues(kind, values))) shownInFull.add(values);
  // Blockers name the fields of the spec, so each control shows its own.
  const field = (key, label) => [label, h("code", key)];
  const count = (key, label, min, hint) => text(key, field(key, label), { type: "number", min, hint });
  const select = (key, label, options) => choice(key, field(key, label), options);
  const selector = (label) => text("selector", label, { placeholder: "pool=a100" });
  const drainOptions = [
    select("unmanagedPods", "Pods with no controller", UNMANAGED),
    select("moveStrategy", "Deployments", STRATEGIES),
  ];
  const extraMoves = count(
    "maxExtraMoves",
    "Extra moves",
    0,
    "Consenting pods of other nodes that may make room.",
  );
  const [main, further] = {
    NodeDrain: [
      [
        area("nodes", "Nodes", { rows: 2, placeholder: "gpu-17 gpu-18" }),
        selector("Or those with these labels"),
        select("gangs", "Gangs", GANGS),
        extraMoves,
      ],
      [
        ...drainOptions,
        select("whenBlocked", "If blocked", WHEN_BLOCKED),
        check("allowPartial", field("allowPartial", "Move what can move")),
      ],
    ],
    Defrag: [
      [
        choice("goal", "Goal", [
          ["nodes", "Free whole nodes"],
          ["pod", "Make room for what waits"],
        ]),
        values.goal === "pod"
          ? text("pod", "Waiting pod", {
              placeholder: "namespace/pod",
              hint: "Its whole gang gets room. For all pods of an owner: namespace/Kind/name.",
            })
          : [
              count("freeNodes", "Free nodes", 1, "Those that are free already count."),
              selector("Among those with these labels"),
            ],
        count("maxMoves", "Most moves", 0),
        select(
          "gangs",
          "Gangs",
          GANGS.filter(([value]) => value !== "Wait"),
        ),
      ],
      [],
    ],
    NodeRollout: [
      [
        selector("Pool"),
        text("maxUnavailable", field("maxUnavailable", "Nodes at once"), {
          hint: "A number, or a percentage.",
        }),
        select("gangs", "Gangs", GANGS),
        select("whenNoRoom", "A large gang", WHEN_NO_ROOM),
        extraMoves,
      ],
      drainOptions,
    ],
  }[kind];
  return h(
    "form.card.stack",
    { "aria-label": "Options", onsubmit: (event) => event.preventDefault() },
    main,
    check("assumeConsent", "Assume that every pod consents", { hint: "For the plan only." }),
    text("reason", "Reason", {
      maxlength: 256,
      placeholder: "driver 580",
      hint: "Kept with the record, and quoted in Events.",
    }),
    h(
      "details",
      { open: shownInFull.has(values) },
      h("summary", "More options"),
      h(
        ".stack",
        further,
        check("deleteEmptyDirData", field("deleteEmptyDirData", "Lose emptyDir data")),
        area("more", "Any other field of the spec", {
          hint: ["In YAML, such as ", h("code", FURTHER_FIELDS[kind])],
        }),
      ),
    ),
  );
}

/** The changes to the form that may lift a blocker: the reasons that each answers, its label, and its values. */
export function waysOut(kind, values) {
  const lacksRoom = ["InsufficientGPU", "InsufficientCPU", "InsufficientMemory", "NoPlacement"];
  const mayMoveOthers = kind === "Defrag" || Number(values.maxExtraMoves) > 0;
  const ways = [
    [["PodGroup", "NotMovable", "NothingMovable"], "Plan with gangs restarted", { gangs: "Restart" }],
    [["EmptyDirData"], "Plan with emptyDir data lost", { deleteEmptyDirData: true }],
    kind !== "Defrag" && [["NoController"], "Plan with such pods deleted", { unmanagedPods: "Delete" }],
    !mayMoveOthers && [lacksRoom, "Plan with 8 extra moves", { maxExtraMoves: "8" }],
    mayMoveOthers && [
      [...lacksRoom, "NotMovable", "NothingMovable"],
      "Plan as if every pod consented",
      { assumeConsent: true },
    ],
    kind === "Defrag" && [
      ["TooManyMoves"],
      "Plan with more moves",
      { maxMoves: String(Math.min(4 * values.maxMoves + 4, 1000)) },
    ],
  ];
  return ways.filter((way) => way && Object.entries(way[2]).some(([key, value]) => values[key] !== value));
}
