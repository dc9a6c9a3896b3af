// The page's icons, as outlines on a grid of 20 by 20.

import { h } from "../dom.js";

const PATHS = {
  cluster: "M3 3h6v6H3zM11 3h6v6h-6zM3 11h6v6H3zM11 11h6v6h-6z",
  plan: "M3 6h12M12 3l3 3-3 3M17 14H5M8 11l-3 3 3 3",
  activity: "M2 10h4l2-6 4 12 2-6h4",
  jobs: "M7 5h10M7 10h10M7 15h10M3 5h.5M3 10h.5M3 15h.5",
  clusters: "M7 3h6v4H7zM2 13h6v4H2zM12 13h6v4h-6zM10 7v3M5 13v-3h10v3",
  theme: "M10 3a7 7 0 1 0 0 14a7 7 0 1 0 0-14M10 3v14M10 7l5-2M10 11l7-2M10 15l6-2",
  search: "M9 3a6 6 0 1 0 0 12a6 6 0 1 0 0-12M13.5 13.5L17 17",
  good: "M4 10.5l4 4 8-9",
  bad: "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 1 0 0-15M10 6v5M10 14v.1",
  warn: "M10 3l8 14H2zM10 8.5v4M10 14.7v.1",
  info: "M10 2.5a7.5 7.5 0 1 0 0 15a7.5 7.5 0 1 0 0-15M10 9v5M10 6v.1",
  arrow: "M3 10h14M12 5l5 5-5 5",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: PATHS[name] }));
}
